PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test rehearse repro extras lab

demo: .venv/.demo
	$(BIN)/python -m rcot.data.demo runs/demo.mp4 cups
	$(BIN)/rcot segment runs/demo.mp4 "the cup that jumps first" "the cup that slides to the left" --out runs/demo

quick: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m "not weights and not slow" $(PYTEST_ARGS)

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/uv pip compile --quiet --extra train --extra vllm pyproject.toml > /dev/null
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(PYTEST_ARGS)

rehearse: .venv/.dev
	RCOT_REHEARSAL=runs/rehearsal $(BIN)/pytest tests/test_rehearsal.py

repro: .venv/.train
	test -e .git || $(BIN)/dvc config --local core.no_scm true
	PATH="$(CURDIR)/$(BIN):$$PATH" dvc repro

extras: .venv/.train
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m rcot.pipeline extras

lab: .venv/.train
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab --LabApp.app_settings_dir=.jupyter \
		--ContentsManager.preferred_dir="$(CURDIR)/notebooks"

# .venv/.NAME records that the extra NAME is installed.
.venv/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[$*]"
	touch $@
