#!/usr/bin/env bash
# Installs whatever a build lacks on Debian or Ubuntu. Given a folder, it also installs the linters and the
# tests' clients, into that.
set -euo pipefail
tools=${1:-}

packages=(build-essential ca-certificates clang cmake curl libclang-dev pkg-config tesseract-ocr xz-utils)
read -ra extra <<<"${EXTRA_PACKAGES:-}"
packages+=("${extra[@]}")
if [[ -n $tools ]]; then
    packages+=(chromium nats-server openssl python3-venv shellcheck)
    command -v npm >/dev/null || packages+=(npm)
fi

if command -v apt-get >/dev/null; then
    missing=()
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    if ((${#missing[@]})); then
        echo "Installing ${missing[*]}" >&2
        apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
        ((EUID == 0)) || apt=(sudo "${apt[@]}")
        "${apt[@]}" update
        "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
    fi
else
    echo "This system has no apt-get; the build needs its equivalents of: ${packages[*]}" >&2
fi

# Debian's own Rust is too old.
rust=1.95.0
found=$(cargo --version 2>/dev/null | cut -d' ' -f2 || true)
if ! printf '%s\n' "$rust" "${found:-0}" | sort --check=quiet --version-sort; then
    if command -v rustup >/dev/null; then
        echo "The build needs Rust $rust or later; run \`rustup update\`" >&2
        exit 1
    fi
    echo "Installing Rust with rustup" >&2
    curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --default-toolchain "$rust"
fi

if [[ -n $tools ]]; then
    cd "$(dirname "$0")/.."
    if [[ ! -x $tools/linters/bin/mypy ]]; then
        python3 -m venv "$tools/linters"
        "$tools/linters/bin/pip" install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0
    fi
    if ! cmp --quiet tests/clients/requirements.txt "$tools/clients/requirements.txt"; then
        python3 -m venv "$tools/clients"
        "$tools/clients/bin/pip" install --quiet --disable-pip-version-check -r tests/clients/requirements.txt
        cp tests/clients/requirements.txt "$tools/clients"
    fi
    [[ runtime/web/node_modules/.package-lock.json -nt runtime/web/package-lock.json ]] ||
        npm --prefix runtime/web ci --silent --no-audit --no-fund
fi
