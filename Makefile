export CARGO_TARGET_DIR ?= $(HOME)/.cache/ragwell/target
# The GPU generation that a CUDA build is for: this machine's first card, or else an H100.
export CUDA_ARCH ?= $(or $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -m1 -xE '[0-9]+\.[0-9]' | tr -d .),90)
export PATH := $(HOME)/.cargo/bin:$(PATH)

# A CUDA build has other flags, and so shares nothing with the plain one.
ifeq ($(FEATURES),cuda)
TARGET := $(CARGO_TARGET_DIR)/sm_$(CUDA_ARCH)
CARGO := scripts/cuda.sh env CARGO_TARGET_DIR=$(TARGET) cargo
else ifeq ($(CROSS),arm64)
TARGET := $(CARGO_TARGET_DIR)/arm64/aarch64-unknown-linux-gnu
CARGO := scripts/arm.sh env CARGO_TARGET_DIR=$(CARGO_TARGET_DIR)/arm64 cargo
PACK := scripts/arm.sh env CC=aarch64-linux-gnu-gcc dpkg-architecture --host-arch arm64 --command
else
TARGET := $(CARGO_TARGET_DIR)
CARGO := cargo
endif

PREFIX ?= $(HOME)/.local
PROGRAM := $(TARGET)/release/ragwell
DIST := dist$(if $(CROSS),/$(CROSS))
TOOLS := $(HOME)/.cache/ragwell/tools
STARTER_WORK ?= $(HOME)/.cache/ragwell/starter
LINTERS := $(TOOLS)/linters
PYTHON := --config tests/reference/pyproject.toml tests/reference tests/clients scripts
# Every target selects the same packages, so that their dependencies are compiled once.
PACKAGES := --release --locked --workspace $(if $(FEATURES),--features $(FEATURES))

.PHONY: build setup install package dist demo cluster-demo starter page-types clippy lint test check-arm emulate check-cuda gpu-bundle bundle
.NOTPARALLEL:

build: setup
	$(CARGO) build $(PACKAGES) --bins --examples

setup:
	scripts/setup.sh

install: build
	install -D $(PROGRAM) $(PREFIX)/bin/ragwell

package: build
	$(PACK) packaging/debian/build.sh $(PROGRAM) $(DIST)

dist: build
	$(PACK) packaging/dist.sh $(PROGRAM) $(DIST)

demo: build
	scripts/demo.sh $(PROGRAM) "$$DOCS"

cluster-demo: build
	EXTRA_PACKAGES=nats-server scripts/setup.sh
	scripts/cluster_demo.sh $(PROGRAM) "$$DOCS"

starter: build
	for profile in standard edge; do \
		python3 scripts/train_starter.py $(PROGRAM) "$$DATA" $(STARTER_WORK) $$profile && \
		cp $(STARTER_WORK)/$$profile.safetensors starters/ || exit; \
	done

page-types: build
	scripts/setup.sh $(TOOLS)
	RAGWELL_PROGRAM=$(PROGRAM) $(TOOLS)/clients/bin/python tests/clients/page_types.py

clippy:
	$(CARGO) clippy $(PACKAGES) --all-targets -- -D warnings

lint:
	scripts/setup.sh $(TOOLS)
	cargo fmt --all --check
	$(MAKE) clippy
	shellcheck .ci/run scripts/*.sh tests/released/*/*.sh packaging/*.sh packaging/*/*.sh packaging/debian/p*inst packaging/debian/p*rm
	$(LINTERS)/bin/ruff check $(PYTHON)
	$(LINTERS)/bin/ruff format --check $(PYTHON)
	$(LINTERS)/bin/mypy --config-file tests/reference/pyproject.toml tests/reference tests/clients scripts
	npm --prefix runtime/web run --silent lint

test: lint
	$(CARGO) test $(PACKAGES) --no-fail-fast
	RAGWELL_PROGRAM=$(PROGRAM) $(TOOLS)/clients/bin/pytest --quiet -p no:cacheprovider tests/clients

check-arm:
	$(MAKE) CROSS=arm64 emulate

emulate: build
	scripts/arm.sh scripts/check_arm.sh $(PROGRAM)

check-cuda:
	$(MAKE) FEATURES=cuda build clippy

gpu-bundle:
	$(MAKE) FEATURES=cuda bundle

# The starters would take the bundle over its limit, and the `gpu` profile's model has none.
bundle: PACKAGES += --features no-starters
bundle: build
	packaging/gpu/bundle.sh $(PROGRAM) dist/ragwell-sm_$(CUDA_ARCH).tar.xz
