# Each target does its own set-up; Python 3.11 or later is all that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test lint docs pins

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Quorum needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,documents,otel,pdf,postgres]'
	@touch $@

demo: install
	@$(BIN)/quorum demo

test: install
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict gateway
	$(BIN)/lint-imports

docs: install
	$(BIN)/python -m tools.settings_page

pins:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --extra documents --extra otel --extra pdf --extra postgres --no-header --no-annotate pyproject.toml -o constraints.txt
