# The build is tuned to this CPU, so each kind of CPU has its own target folder, outside the checkout.
CPU := $(shell grep -m1 -E '^(flags|Features)' /proc/cpuinfo | cksum | cut -d' ' -f1)
export CARGO_TARGET_DIR ?= $(HOME)/.cache/ragwell/target-$(CPU)
export PATH := $(HOME)/.cargo/bin:$(PATH)

PREFIX ?= $(HOME)/.local
PROGRAM := $(CARGO_TARGET_DIR)/release/ragwell
LINTERS := $(HOME)/.cache/ragwell/linters
# Every target selects the same packages, so that their dependencies are compiled once.
PACKAGES := --release --locked --workspace $(if $(FEATURES),--features $(FEATURES))

.PHONY: build setup install demo lint test
.NOTPARALLEL:

build: setup
	cargo build $(PACKAGES) --bins --examples

setup:
	scripts/setup.sh

install: build
	install -D $(PROGRAM) $(PREFIX)/bin/ragwell

demo: build
	scripts/demo.sh $(PROGRAM)

lint:
	scripts/setup.sh $(LINTERS)
	cargo fmt --all --check
	cargo clippy $(PACKAGES) --all-targets -- -D warnings
	shellcheck .ci/run scripts/*.sh
	$(LINTERS)/bin/ruff check tests/reference
	$(LINTERS)/bin/ruff format --check tests/reference
	$(LINTERS)/bin/mypy --config-file tests/reference/pyproject.toml tests/reference

test: lint
	cargo test $(PACKAGES) --no-fail-fast
