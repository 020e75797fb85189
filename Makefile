# Every target does its own set-up: all that a machine needs is Python 3.11 or later, and make.
PYTHON ?= python3
BIN := .venv/bin
UV_COMPILE := $(BIN)/uv pip compile --quiet --universal --generate-hashes --no-header --no-annotate --python-version 3.11
NPM := PATH="$(CURDIR)/.cache/node/bin:$$PATH" npm --prefix console
NODE_MODULES := console/node_modules/.package-lock.json
MCP_CLIENTS := tests/doors/mcp/typescript
AGENTS := tests/coding/node_modules/.package-lock.json

.PHONY: install compiled agents browser demo test lint lint-python lint-console console docs lock

install: .venv/.installed

.venv/.installed: requirements.lock pyproject.toml
	@echo "[1/3] Making a Python environment in .venv"
	@test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet "$$(grep -o '^uv==[0-9.]*' requirements.lock)"
	@echo "[2/3] Installing the locked dependencies. The first time, this takes a minute or two"
	@$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --require-hashes -r requirements.lock
	@echo "[3/3] Installing Sentinel"
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps -e .
	@touch $@

# Node and a browser are for working on the console and testing it. Running Sentinel needs neither.
$(NODE_MODULES): console/package-lock.json | install
	scripts/need node
	$(NPM) ci --no-audit --no-fund --loglevel=error

# The official TypeScript MCP clients, which the gateway is tested with.
$(MCP_CLIENTS)/node_modules/.package-lock.json: $(MCP_CLIENTS)/package-lock.json | $(NODE_MODULES)
	$(NPM) --prefix $(MCP_CLIENTS) ci --no-audit --no-fund --loglevel=error

# The real coding agents that the tests run. It waits for the others, which install Node and use apt too.
agents: $(AGENTS) | browser
	scripts/need socat

$(AGENTS): tests/coding/package-lock.json | $(NODE_MODULES)
	$(NPM) --prefix tests/coding ci --loglevel=error

browser:
	scripts/need chromium

# Where PYTHONDONTWRITEBYTECODE is set, each of the many processes that these start would compile the package anew.
compiled: install
	@$(BIN)/python -m compileall -q src

demo: compiled
	$(BIN)/sentinel demo $(ARGS)

test: compiled $(NODE_MODULES) $(MCP_CLIENTS)/node_modules/.package-lock.json browser agents
	$(BIN)/pytest -n 3 --dist loadfile $(ARGS)

lint: lint-python lint-console docs

lint-python: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-console: install $(NODE_MODULES)
	$(NPM) run --silent check

console: install $(NODE_MODULES)
	$(NPM) run --silent build

# The manual as a searchable site, in .cache/site. A broken link fails the build.
docs: install
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

lock:
	$(UV_COMPILE) pyproject.toml --all-extras --group dev -o requirements.lock
