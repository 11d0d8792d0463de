PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(PYTHON_VERSION) || echo python3)
BIND ?= 127.0.0.1:8000
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal
IS_SUPPORTED := -c 'import sys; sys.exit(sys.version_info < tuple(map(int, "$(PYTHON_VERSION)".split("."))))' 2>/dev/null

.PHONY: run test test-all install browser lint messages

run: install
	@exec $(BIN)/python manage.py serve --bind $(BIND)

test: install .venv/dev-installed browser
	$(PYTEST) -m "not slow" $(ARGS)

test-all: install .venv/dev-installed browser
	$(PYTEST) $(ARGS)

install: .venv/installed

# A .venv from an older Python, or one whose creation failed, is replaced.
.venv/installed: requirements.txt pyproject.toml .python-version
	@{ test -x $(BIN)/pip && $(BIN)/python $(IS_SUPPORTED); } || { \
	  $(PYTHON) $(IS_SUPPORTED) || { \
	    echo "Copydesk needs Python $(PYTHON_VERSION), but $(PYTHON) is $$($(PYTHON) -V 2>/dev/null || echo not installed)."; \
	    echo "Install it from python.org, or name its path: make run PYTHON=/path/to/python$(PYTHON_VERSION)"; \
	    exit 1; } >&2; \
	  echo "Creating .venv"; $(PYTHON) -m venv --clear .venv; }
	@$(BIN)/python scripts/install.py requirements.txt
	@touch $@

.venv/dev-installed: requirements-dev.txt .venv/installed
	@$(BIN)/python scripts/install.py requirements-dev.txt
	@touch $@

# The system's Chromium if there is one, or if we may install it; otherwise Playwright's own.
browser: .venv/dev-installed
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
	|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium; } \
	|| $(BIN)/playwright install chromium

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs GNU gettext. Run it, translate what is new in django.po, and run it again.
messages: install
	$(BIN)/python manage.py makemessages -l zh_Hans --no-obsolete --no-location --no-wrap
	cd aggregator && ../$(BIN)/python ../manage.py compilemessages -l zh_Hans
