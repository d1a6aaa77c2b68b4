# conda env create -f environment.yml (or micromamba create -f environment.yml), in the clone.
# The packages and their version ranges are in pyproject.toml.
name: rcot
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - git # the sam2 extra comes from Meta's repository
  - pip
  - pip:
      - --editable .[sam2,train]
