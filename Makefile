# Needs only Python 3.11+ and make. If uv is absent, it is installed into .uv/.
PYTHON ?= python3
UV := $(shell command -v uv || echo .uv/bin/uv)
RUN := $(UV) run --frozen

export DAGSTER_DISABLE_TELEMETRY := 1
# Each process that a test or a benchmark starts would compile our code again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo dev test test-all check format soak bench

demo: | $(UV)
	$(RUN) --no-dev amicus demo

dev: | $(UV)
	$(RUN) --no-dev amicus dev

test: | $(UV)
	$(RUN) pytest -n auto --dist worksteal -m "not live and not slow"

test-all: | $(UV)
	$(RUN) pytest -n auto --dist worksteal

check: | $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) lint-imports
	$(RUN) sqlfluff lint sql
	$(RUN) mypy

format: | $(UV)
	$(RUN) ruff format
	$(RUN) ruff check --fix

soak: | $(UV)
	$(RUN) python -m tests.safety.soak
	SEQUENCES=8 $(RUN) pytest -n auto --dist worksteal tests/fleet/test_sequences.py tests/admin/test_backup_methods.py

bench: | $(UV)
	$(RUN) python -m benchmarks.fleet $(BENCH_ARGS)
	$(RUN) python -m benchmarks.breakdown
	$(RUN) python -m benchmarks.size
	$(RUN) python -m benchmarks.many
	$(RUN) python -m benchmarks.on_demand
	$(RUN) python -m benchmarks.serve --beside 3902e59
	$(RUN) python -m benchmarks.chats
	$(RUN) python -m benchmarks.search
	$(RUN) python -m benchmarks.deletion

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet uv
