PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
DEMOS := $(patsubst conf/experiment/%.yaml,%,$(wildcard conf/experiment/demo_*.yaml))

.PHONY: install test lint demo results bench torch-cluster triton test-gpu bench-gpu

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(PIP) --editable '.[dev]'
	touch $@

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

demo: install
	@set -e; folder=runs/demo/$$(date +%Y-%m-%d_%H-%M-%S); \
	$(BIN)/zoo train -m experiment=$$(echo $(DEMOS) | tr ' ' ,) output=$$folder; \
	$(BIN)/zoo compare $$folder; \
	$(BIN)/zoo compare $$folder output=$$folder/report.html

# Rewrites the tables at the end of the page.
results: install
	{ sed '/^## Tables/q' docs/results.md; echo; $(BIN)/zoo compare benchmarks/results format=markdown; } > results.tmp
	mv results.tmp docs/results.md

bench: install
	$(PIP) --editable '.[bench]'
	$(BIN)/python -m benchmarks

triton: install
	$(PIP) --editable '.[triton]'

test-gpu: triton
	@$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch finds no CUDA device.')"
	$(BIN)/pytest -q tests/ops tests/gpu

bench-gpu: triton
	$(BIN)/python -m benchmarks.gpu

# These two compile against the installed torch, which takes a C++ compiler and 10 to 20 CPU-minutes.
torch-cluster: install
	$(PIP) setuptools wheel
	$(PIP) --no-build-isolation torch-cluster torch-scatter
