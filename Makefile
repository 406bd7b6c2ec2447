# The build is tuned to this CPU, so each kind of CPU has its own target folder, outside the checkout.
CPU := $(shell grep -m1 -E '^(flags|Features)' /proc/cpuinfo | cksum | cut -d' ' -f1)
export CARGO_TARGET_DIR ?= $(HOME)/.cache/ragwell/target-$(CPU)
