PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q

.PHONY: help demo test test-kafka test-debezium test-real-data test-browser test-deploy test-install chaos bench lint redis

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' Makefile

demo: .venv/.run redis ## Run the whole service on embedded servers; ARGS="FILE ..." feeds it a file
	@$(BIN)/pundit demo $(ARGS)

test: .venv/.dev redis ## Run the tests, on real Redis and the embedded broker
	$(PYTEST) -n 4

KAFKA_TESTS ?= tests/kafka tests/service
test-kafka: .venv/.dev redis ## Run the end-to-end tests on Apache Kafka (needs Java 25 and Maven)
	$(PYTEST) -n 3 --kafka $(KAFKA_TESTS)

test-debezium: .venv/.dev redis ## Follow PostgreSQL through a real Debezium connector (needs PostgreSQL, Java 25 and Maven)
	$(PYTEST) --kafka tests/debezium

test-real-data: .venv/.dev redis ## Check results on the public data sets in $SHARED (default ../shared)
	$(PYTEST) -n 2 --kafka tests/real_data

test-browser: .venv/.dev redis ## Watch the dashboard in headless Chromium
	$(PYTEST) tests/browser

test-deploy: .venv/.dev redis ## Validate the files in deploy/
	$(PYTEST) tests/deploy

test-install: .venv/.dev redis ## Install the last commit from a wheel, from git and on the newest Python (needs python3.15, Java 25 and Maven)
	$(PYTEST) -n 2 tests/install

chaos: .venv/.dev redis ## Send a million events to three services under faults; ARGS="--events N --seed N"
	$(BIN)/python -m tests.chaos.run $(ARGS)

# The last three need data sets
BENCHMARKS ?= ingest formats decoding scaling idle live ranking files uncertainty http reads views exclusions alerts_cost shelf confidence alerts
bench: .venv/.bench redis ## Run every benchmark, or those in BENCHMARKS="ingest ranking"; ARGS="--help" lists one's options
	@for name in $(BENCHMARKS); do printf '\n## %s\n\n' $$name; $(BIN)/python -m benchmarks.$$name $(ARGS) || exit 1; done

lint: .venv/.dev ## Run ruff and mypy, and check that core stands alone
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PYTEST) tests/test_imports.py

redis: .venv/.run
	@$(BIN)/python -m stream_app.embedded.redis_server >/dev/null || { \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	  if command -v apt-get >/dev/null; then $$sudo apt-get update -qq && $$sudo apt-get install -y redis-server; \
	  else brew install redis; fi; }

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 14) <= sys.version_info < (3, 16) else "Python 3.14 to 3.15 is needed: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	@touch $@

.venv/.dev: .venv/.run
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@

.venv/.bench: .venv/.dev
	$(BIN)/pip install -q -e '.[bench]'
	@touch $@
