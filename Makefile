PYTHON ?= python3
BIN := .venv/bin
RUST := $(shell find rust -type f) build.rs Cargo.toml Cargo.lock
export PIP_QUIET := 1
export VIRTUAL_ENV := $(CURDIR)/.venv
export PYO3_PYTHON := $(VIRTUAL_ENV)/bin/python

.PHONY: demo test test-clients lint bench fuzz format

demo: .venv/built
	$(BIN)/python examples/demo.py

test: lint
	cargo test --release --quiet
	$(BIN)/pytest --quiet --numprocesses auto

# The real Claude Code and Codex, cut off from the network. Needs Linux, root, `unshare` and `ip`.
test-clients: .venv/group-test .venv/group-clients
	$(BIN)/pytest --quiet tests/proxy/test_clients.py

lint: .venv/group-test
	cargo fmt --check
	cargo clippy --release --quiet --all-targets --features python -- --deny warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

# RUNS names recorded runs to time on; see docs/benchmarks.md.
bench: .venv/group-bench
	$(BIN)/pytest benches --quiet --benchmark-quiet $(if $(RUNS),--runs '$(RUNS)')

fuzz: .venv/group-fuzz
	fuzz/run

format: .venv/group-test
	cargo fmt
	$(BIN)/ruff format

.venv/tools:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --upgrade 'pip>=25.1' 'maturin>=1.9,<2'
	touch $@

.venv/built: .venv/tools pyproject.toml $(RUST)
	$(BIN)/maturin develop --release --locked --quiet
	touch $@

.venv/group-%: .venv/built
	$(BIN)/pip install --group $*
	touch $@
