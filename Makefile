PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

# The demo leaks on purpose, so exit status 1 is its success.
demo: .venv/demo.stamp
	$(BIN)/knowable trace fixtures/demo/backtest.py; test $$? = 1
	$(BIN)/knowable trace fixtures/demo/backtest_fixed.py

test: .venv/test.stamp
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest --numprocesses auto

lint: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/%.stamp: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
