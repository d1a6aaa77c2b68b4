# Each stage runs one notebook through papermill. `foreach` gives every profile its own entries in
# dvc.lock, so switching back to one reruns nothing. Outputs persist, so that a stage which fails
# loses nothing; rcot.pipeline.Stage replaces them, and reuses only what it would make again.
# Every stage also rewrites reports/<profile>/index.html, which is therefore no one stage's output.
stages:
  check:
    cmd: python -m rcot.pipeline
    deps:
      - params.yaml

  data:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline data ${item}
      params:
        - ${item}.seed
        - ${item}.data
      deps:
        - notebooks/01_data_prep.ipynb
        - ${videos}
        - rcot/data
        - rcot/checking
      outs:
        - runs/${item}/data: {persist: true}
        - reports/${item}/01_data_prep.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/data.json: {persist: true, cache: false}
        - reports/${item}/data.json: {persist: true, cache: false}

  base:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline base ${item}
      params:
        - ${item}.seed
        - ${item}.view
        - ${item}.base
      deps:
        - notebooks/A_nano_base.ipynb
        - rcot/nano
        - rcot/data/shapes
        - rcot/data/targets.py
        - rcot/policy/codec.py
        - rcot/policy/nano.py
        - rcot/train/muon.py
      outs:
        - runs/${item}/base: {persist: true}
        - reports/${item}/A_nano_base.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/base.json: {persist: true, cache: false}

  cot:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline cot ${item}
      params:
        - ${item}.seed
        - ${item}.data.train
        - ${item}.view.frames
        - ${item}.cot
      deps:
        - notebooks/02_cot_generation.ipynb
        - runs/${item}/data/shapes
        - rcot/cot
        - rcot/policy/served.py
        - rcot/data
        - rcot/policy/base.py
        - rcot/policy/codec.py
        - rcot/policy/local.py
        - rcot/policy/nano.py
        - rcot/policy/prompts.py
        - rcot/policy/replies.py
        - rcot/policy/vlm.py
        - rcot/rewards.py
      outs:
        - runs/${item}/cot: {persist: true}
        - reports/${item}/02_cot_generation.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/cot.json: {persist: true, cache: false}
        - reports/${item}/cot.json: {persist: true, cache: false}

  sft:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline sft ${item}
      params:
        - ${item}.seed
        - ${item}.data.train
        - ${item}.view
        - ${item}.base
        - ${item}.sft
      deps:
        - notebooks/03_sft.ipynb
        - runs/${item}/data/shapes
        - runs/${item}/base
        - runs/${item}/cot
        - rcot/cot/samples.py
        - rcot/train/sft.py
        - rcot/train/fitting.py
        - rcot/train/muon.py
        - rcot/train/student.py
        - rcot/study/training.py
        - rcot/data
        - rcot/policy/base.py
        - rcot/policy/codec.py
        - rcot/policy/local.py
        - rcot/policy/nano.py
        - rcot/policy/prompts.py
        - rcot/policy/replies.py
        - rcot/policy/vlm.py
      outs:
        - runs/${item}/sft: {persist: true}
        - reports/${item}/03_sft.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/sft.json: {persist: true, cache: false}
        - reports/${item}/plots/sft.png: {persist: true, cache: false}
      metrics:
        - reports/${item}/sft.json: {persist: true, cache: false}
      plots:
        - reports/${item}/plots/sft.csv: {persist: true, cache: false, x: step, y: loss}

  grpo:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline grpo ${item}
      params:
        - ${item}.seed
        - ${item}.data.train
        - ${item}.data.val
        - ${item}.view
        - ${item}.grpo
      deps:
        - notebooks/04_grpo.ipynb
        - runs/${item}/data/shapes
        - runs/${item}/cot
        - runs/${item}/sft
        - rcot/cot/samples.py
        - rcot/rewards.py
        - rcot/train
        - rcot/data
        - rcot/policy/base.py
        - rcot/policy/codec.py
        - rcot/policy/local.py
        - rcot/policy/nano.py
        - rcot/policy/prompts.py
        - rcot/policy/replies.py
        - rcot/policy/vlm.py
        - rcot/aks.py
        - rcot/inference.py
        - rcot/study/measures.py
        - rcot/study/training.py
        - rcot/tracking
      outs:
        - runs/${item}/grpo: {persist: true}
        - reports/${item}/04_grpo.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/grpo.json: {persist: true, cache: false}
        - reports/${item}/plots/grpo.png: {persist: true, cache: false}
      metrics:
        - reports/${item}/grpo.json: {persist: true, cache: false}
      plots:
        - reports/${item}/plots/grpo.csv: {persist: true, cache: false, x: step, y: reward}

  eval:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline eval ${item}
      params:
        - ${item}.data.test
        - ${item}.eval
      deps:
        - notebooks/05_eval.ipynb
        - runs/${item}/data/shapes
        - runs/${item}/sft
        - runs/${item}/grpo
        - rcot/evaluation.py
        - rcot/rewards.py
        - rcot/scoring
        - rcot/study/benchmarks.py
        - rcot/settings.py
        - rcot/metrics
        - rcot/tracking
        - rcot/data
        - rcot/policy/base.py
        - rcot/policy/codec.py
        - rcot/policy/local.py
        - rcot/policy/nano.py
        - rcot/policy/prompts.py
        - rcot/policy/replies.py
        - rcot/policy/vlm.py
        - rcot/aks.py
        - rcot/inference.py
        - rcot/study/measures.py
      outs:
        - runs/${item}/eval: {persist: true}
        - reports/${item}/05_eval.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/eval.json: {persist: true, cache: false}
        - reports/${item}/traces: {persist: true, cache: false}
        - reports/${item}/benchmarks.json: {persist: true, cache: false}
        - reports/${item}/eval_by_kind.json: {persist: true, cache: false}
        - reports/${item}/expressions.csv: {persist: true, cache: false}
      metrics:
        - reports/${item}/eval.json: {persist: true, cache: false}

  ablations:
    foreach: ["${profile}"]
    do:
      cmd: python -m rcot.pipeline ablations ${item}
      params:
        - ${item}.seed
        - ${item}.data
        - ${item}.view
        - ${item}.base
        - ${item}.sft
        - ${item}.grpo
        - ${item}.eval
        - ${item}.ablations
      deps:
        - notebooks/06_ablations.ipynb
        - runs/${item}/data/shapes
        - runs/${item}/base
        - runs/${item}/cot
        - runs/${item}/sft
        - runs/${item}/grpo
        - rcot/cot/samples.py
        - rcot/rewards.py
        - rcot/train
        - rcot/study
        - rcot/settings.py
        - rcot/metrics
        - rcot/tracking
        - rcot/data
        - rcot/policy/base.py
        - rcot/policy/codec.py
        - rcot/policy/local.py
        - rcot/policy/nano.py
        - rcot/policy/prompts.py
        - rcot/policy/replies.py
        - rcot/policy/vlm.py
        - rcot/aks.py
        - rcot/inference.py
      outs:
        - runs/${item}/ablations: {persist: true}
        - reports/${item}/06_ablations.ipynb: {persist: true, cache: false}
        - reports/${item}/provenance/ablations.json: {persist: true, cache: false}
        - reports/${item}/ablations.json: {persist: true, cache: false}
        - reports/${item}/plots/ablations.png: {persist: true, cache: false}
