PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST ?= build/oldest

.PHONY: demo test test-oldest lint bench

demo: $(VENV)/installed
	mkdir -p build
	$(BIN)/refmem audit svd svd-laplace --plot build/oscillations.png

test: $(VENV)/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto

# The oldest versions that pyproject.toml allows. They have wheels for Python 3.11. The long Monte Carlo runs
# are left out.
test-oldest:
	$(PYTHON) -m venv $(OLDEST)
	$(PYTHON) tools/oldest_versions.py > $(OLDEST)/constraints.txt
	$(OLDEST)/bin/pip install -q -c $(OLDEST)/constraints.txt -e ".[test]"
	OPENBLAS_NUM_THREADS=1 $(OLDEST)/bin/pytest -q -n auto --disable-warnings --ignore tests/sampling/test_average.py

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/installed
	$(BIN)/pip install -q -e ".[bench]"
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest tests/benchmarks --benchmark-columns=min,rounds

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e ".[test,lint]"
	touch $@
