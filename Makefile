PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test conformance programs go thorough bench lint format clean

demo: $(VENV)/.installed
	@$(BIN)/dovetail explore node-limit-batch

test: lint
	$(BIN)/pytest --numprocesses=auto

conformance: programs $(VENV)/.installed-dev
	DOVETAIL_REQUIRE_TOOLS=1 $(BIN)/pytest --numprocesses=2 -rP tests/conformance

programs:
	tools/install-programs.sh

go:
	DOVETAIL_TOOLS=.go tools/install-programs.sh 'go-nocgo>=1.26'

thorough: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses=auto -m thorough

bench: $(VENV)/.installed-dev
	-$(BIN)/python -m benchmarks.install_peers
	$(BIN)/python -m benchmarks $(PARTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

clean:
	rm -rf .venv .tools .go .peers build dist .hypothesis .*_cache

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "dovetail needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

# The demo leaves out the development tools, which take most of the time to install.
$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
