PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/installed
	mkdir -p build
	$(BIN)/refmem audit svd svd-laplace --plot build/oscillations.png

test: $(VENV)/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/installed
	$(BIN)/pip install -q -e ".[bench]"
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest tests/benchmarks --benchmark-columns=min,rounds

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e ".[test,lint]"
	touch $@
