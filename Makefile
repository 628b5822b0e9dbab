PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test lint

demo: install
	$(BIN)/mfcgpe demo

install: .venv/installed .venv/kernels

test: install .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# numba's cache notices a change in a kernel's own file, but not in the kernels that it calls.
.venv/kernels: .venv/installed $(shell find mfcgpe_dist -name '*.py')
	find mfcgpe_dist -name '*.nb[ic]' -delete
	$(BIN)/python -m compileall -q mfcgpe_dist
	touch $@
