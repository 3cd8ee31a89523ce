# Each target creates .venv first if need be. On Linux, add TORCH=cpu for the small torch build.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
APP := .venv/app-installed
READY := .venv/installed
# In the order of collection, so that the longest group, the browser's, starts first.
PYTEST := $(BIN)/python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder

.PHONY: run setup test test-slow test-full lint benchmark

run: $(APP)
	$(BIN)/python app.py

setup: $(READY)

test: $(READY)
	$(PYTEST)

test-slow: $(READY)
	$(PYTEST) -m slow

test-full: $(READY)
	$(PYTEST) -m ""

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(READY)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[bench]"
	$(BIN)/python -m benchmarks

$(APP): pyproject.toml constraints.txt
	$(PYTHON) installing/preflight.py
	$(PYTHON) -m venv .venv
ifeq ($(TORCH),cpu)
	$(BIN)/python -m pip install -c constraints.txt torch --index-url https://download.pytorch.org/whl/cpu
endif
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e .
	$(BIN)/python -c "open('$(APP)', 'w')"

# The tools of the tests come only when a target needs them.
$(READY): $(APP)
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e ".[art,dev]"
	$(BIN)/python -c "open('$(READY)', 'w')"
