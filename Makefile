PYTHON ?= python3
BIN := .venv/bin
FILE := examples/jobs.yaml
WHEEL_PYTHON ?= $(PYTHON)
PYTEST := $(BIN)/pytest --dist loadfile --no-loadscope-reorder
SLOW_SUITES := tests/applications tests/brokers tests/browser tests/faults tests/releases

.PHONY: run test test-slow test-all lint format messages surface bench

run: .venv/runtime
	JOBCLOCK_HOME=$${JOBCLOCK_HOME:-$(CURDIR)/.jobclock} $(BIN)/jobclock serve "$(FILE)" $(ARGS)

# There are more workers than cores, since many tests wait for a real process.
test: .venv/development
	$(PYTEST) -n 4 $(addprefix --ignore=,$(SLOW_SUITES)) $(ARGS)

# Each of these keeps several processes busy.
test-slow: .venv/development
	$(PYTEST) -n 2 $(SLOW_SUITES) $(ARGS)
	.ci/check-wheel $(WHEEL_PYTHON)

test-all: test test-slow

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
