PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: run test lint format constraints

run: $(INSTALLED)
	@exec $(BIN)/soulkeep up $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses=2 --dist=loadscope $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	PYTHONWARNINGS="ignore:Got an error checking a consistent" $(BIN)/soulkeep makemigrations --check --dry-run

format: $(INSTALLED)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

# Pins whatever is installed now; upgrade in .venv first.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Soulkeep needs Python 3.11 or later; name one with PYTHON=.")'
	@echo "Installing Python packages into .venv…"
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
