#!/usr/bin/env bash
# Tries an Arm build under QEMU, with the tiny profile: adding, asking, a training step and its arithmetic. Takes the
# program, and expects the environment of arm.sh.
set -euo pipefail
program=$(realpath "$1")
sample=$(dirname "$(realpath "$0")")/../tests/sample
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# ragwell starts itself to read files, which takes the emulator too.
printf '#!/usr/bin/env bash\nexec %q %q "$@"\n' "$EMULATOR" "$program" >"$scratch/ragwell"
chmod +x "$scratch/ragwell"

# Prints what a command prints, and fails unless that has the text.
expect() {
    local text=$1
    shift
    printf '\n$ ragwell %s\n' "$*"
    "$scratch/ragwell" --config tiny --data-dir "$scratch/data" --set "parsing.program=$scratch/ragwell" "$@" |
        tee "$scratch/output"
    grep --quiet --fixed-strings "$text" "$scratch/output" || { echo "error: expected \"$text\"" >&2; exit 1; }
}

expect "2 added" add "$sample/docs/dock.md" "$sample/../formats/manual.pdf"
expect "17:40" ask "When does bay 4 close?"
expect "neon" bench train --steps 1 --prompt-tokens 16
expect "checks passed on cpu" doctor
