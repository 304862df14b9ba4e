PYTHON ?= python3
BIN := .venv/bin
# Without cached bytecode, each process that a test starts would compile the product again.
# Tests are handed out one at a time, so that no worker is left with a queue of long ones.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --maxschedchunk=1

.PHONY: run test test-all bench lint install lock

run: install
	exec $(BIN)/thrice up --demo $(ARGS)

test: install
	$(PYTEST) -m "not slow" $(ARGS)

test-all: install
	$(PYTEST) $(ARGS)

bench: install
	$(BIN)/python -m tests.bench.speed $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && export THRICE_HOME="$$home" && \
		$(BIN)/mypy && $(BIN)/thrice makemigrations --check --dry-run

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Thrice needs Python 3.11 or later. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate --quiet --output-file requirements.lock
