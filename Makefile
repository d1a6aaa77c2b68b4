PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test repro lab

demo: .venv/.demo
	$(BIN)/python -m rcot.data.demo runs/demo.mp4
	$(BIN)/rcot segment runs/demo.mp4 "the animal that purrs" --out runs/demo

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest $(PYTEST_ARGS)

repro: .venv/.train
	PATH="$(CURDIR)/$(BIN):$$PATH" dvc repro

lab: .venv/.train
	$(BIN)/jupyter lab notebooks

# .venv/.NAME records that the extra NAME is installed.
.venv/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[$*]"
	touch $@
