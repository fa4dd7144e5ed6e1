PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
# With no bytecode, each of the tests' many processes would compile asrsnap and pytest's plugins again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-transformers-5 quick lint bench setup

run: setup
	.venv/bin/dvc repro
	.venv/bin/pytest -q tests/test_asrsnap.py

# The gate is one of the tests, and it needs a run.
test: setup
	.venv/bin/dvc repro
	.venv/bin/pytest -n auto --maxprocesses 4 --dist loadfile

# qwen-asr holds .venv to transformers 4, so version 5 goes in a folder of its own, ahead of it on the path.
test-transformers-5: setup .venv/transformers-5
	PYTHONPATH=$(CURDIR)/.venv/transformers-5 .venv/bin/pytest -q $(addprefix tests/e2e/test_,ctc.py qwen.py whisper.py)

# The tests of logic alone, which need no project and no torch.
quick: .venv/installed
	.venv/bin/pytest -q -n 2 --dist loadfile -m "not in_a_project" $(addprefix --ignore tests/,e2e engines/torch test_asrsnap.py)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

bench: setup
	.venv/bin/python -m benchmarks $(ONLY)

setup: .venv/installed
	.venv/bin/dvc pull corpus.dvc

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	.venv/bin/asrsnap init > /dev/null
	touch $@

# It uses the torch of .venv, and so must use its numpy too.
.venv/transformers-5: .venv/installed
	rm -rf $@
	.venv/bin/pip install --quiet --target $@ transformers==5.27.1 $$(grep ^numpy== constraints.txt)
