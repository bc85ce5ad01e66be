PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint format messages surface bench

run: .venv/runtime
	JOBCLOCK_HOME=$${JOBCLOCK_HOME:-$(CURDIR)/.jobclock} $(BIN)/jobclock serve examples/jobs.yaml $(ARGS)

test: .venv/development
	$(BIN)/pytest -n 3 $(ARGS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/development
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format --quiet .

messages: .venv/development
	$(BIN)/python -m tools.catalogs $(ARGS)

surface: .venv/development
	$(BIN)/python -m tools.surface

bench: .venv/benchmark
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/development: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/runtime

.venv/benchmark: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	touch $@
