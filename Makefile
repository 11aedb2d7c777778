PYTHON ?= python3
BIN := .venv/bin
# The version that the tests and figures were made with. Outside this checkout any recent torch will do.
TORCH ?= torch==2.13.0

# The tests start many Python processes, which would each compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: .venv/.runs
	$(BIN)/pacegate demo

test: .venv/.tests
	$(BIN)/python tests/contract/published.py
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/.tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.runs: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Pacegate needs Python 3.11 or newer: make PYTHON=python3.11")'
	@echo "Installing Pacegate and torch into .venv; the first time takes a few minutes."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet '$(TORCH)' --editable .
	@touch $@

.venv/.tests: .venv/.runs
	$(BIN)/pip install --quiet --editable '.[dev,postgres]'
	@touch $@
