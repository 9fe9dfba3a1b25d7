PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST ?= build/oldest
OLDEST_TESTS ?= $(addprefix tests/,arithmetic/test_decimals.py problem numerics files report mock methods/test_basis.py \
	methods/rules audit/test_spectrum.py cli/test_sample.py)

.PHONY: demo test test-oldest lint bench

demo: $(VENV)/installed
	mkdir -p build
	$(BIN)/refmem audit svd svd-laplace --plot build/oscillations.png

test: $(VENV)/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto

# The oldest versions that pyproject.toml allows, which have wheels for Python 3.11. These are the tests that lean
# most on the libraries; OLDEST_TESTS=tests runs all.
test-oldest:
	$(PYTHON) -m venv $(OLDEST)
	$(PYTHON) tools/oldest_versions.py > $(OLDEST)/constraints.txt
	$(OLDEST)/bin/pip install -q -c $(OLDEST)/constraints.txt -e ".[test]"
	OPENBLAS_NUM_THREADS=1 $(OLDEST)/bin/pytest -q -n auto --disable-warnings $(OLDEST_TESTS)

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
