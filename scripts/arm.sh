#!/usr/bin/env bash
# Runs a command, usually cargo or a packaging script, so that it builds for 64-bit Arm with Debian's cross compilers.
set -euo pipefail
EXTRA_PACKAGES="g++-aarch64-linux-gnu qemu-user" "$(dirname "$0")/setup.sh"

export CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu
[[ -d $(rustc --print target-libdir --target $CARGO_BUILD_TARGET) ]] || rustup target add $CARGO_BUILD_TARGET

export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu EMULATOR=qemu-aarch64
# A Raspberry Pi 5's core. QEMU's own choice has features that few boxes have.
export QEMU_CPU=${QEMU_CPU:-cortex-a76}
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$EMULATOR
exec "$@"
