PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
RUNNABLE := .venv/.runnable$(EXTRAS)
PIP := $(BIN)/python -m pip --quiet

# Tests start the program many times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test journeys clients stores operations install-test lint format benchmark constraints

# make run EXTRAS=s3,speech
run: $(RUNNABLE)
	@exec $(BIN)/soulkeep up $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses=2 --dist=loadscope --no-loadscope-reorder -m "not journey and not clients and not stores and not operations and not install" $(ARGS)

journeys: $(INSTALLED)
	$(BIN)/pytest --numprocesses=2 --dist=loadscope -m journey $(ARGS)

clients: $(INSTALLED)
	$(BIN)/pytest --numprocesses=2 --dist=loadscope -m clients $(ARGS)

stores: $(INSTALLED)
	$(BIN)/pytest -m stores $(ARGS)

operations: $(INSTALLED)
	$(BIN)/pytest --numprocesses=2 --dist=loadscope -m operations $(ARGS)

install-test: $(INSTALLED)
	$(BIN)/pytest -m install $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	PYTHONWARNINGS="ignore:Got an error checking a consistent" $(BIN)/soulkeep makemigrations --check --dry-run

format: $(INSTALLED)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

# make benchmark FILE=locomo.json
benchmark: .venv-peers/.installed
	.venv-peers/bin/python -m benchmarks.compare $(FILE) $(ARGS)

.venv-peers/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-peers
	grep -v '^protobuf' constraints.txt > .venv-peers/constraints.txt
	.venv-peers/bin/python -m pip install --quiet -c .venv-peers/constraints.txt --editable '.[peers]'
	touch $@

# Pins whatever is installed now; upgrade in .venv first.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Soulkeep needs Python 3.11 or later; name one with PYTHON=.")'
	@$(PYTHON) -m venv .venv
	@$(PIP) --quiet uninstall --yes setuptools

# Python compiles what is imported, which is a third of it.
$(RUNNABLE): pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Python packages into .venv…"
	@$(PIP) install --no-compile --constraint constraints.txt --editable '.$(if $(EXTRAS),[$(EXTRAS)])'
	@touch $@

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Python packages, with the test tools, into .venv…"
	@$(PIP) install --constraint constraints.txt --editable '.[dev]'
	@touch $@
