#!/usr/bin/env bash
# Every check that needs a GPU, with no network. Give the names of some to run only those.
# SHAPE is a name in shapes/, and DEVICE is cuda unless the checks themselves are being tried out on a CPU.
set -uo pipefail
here=$(dirname "$(realpath "$0")")
shape=$here/shapes/${SHAPE:-qwen2.5-7b}.json
device=${DEVICE:-cuda}
failures=0

RAGWELL_DATA_DIR=$(mktemp -d)
trap 'rm -rf "$RAGWELL_DATA_DIR"' EXIT
export RAGWELL_DATA_DIR

ragwell() {
    "$here/ragwell" --json --config gpu --set "device=$device" --model "random:$shape" "$@"
}

# Prints what is measured, and judges it by a Python expression of the reports r[0], r[1] and so on.
expect() {
    local claim=$1 test=$2
    shift 2
    printf '%s\n' "$@"
    if python3 -c "import json, sys; r = [*map(json.loads, sys.argv[1:])]; sys.exit(not ($test))" "$@"; then
        echo "ok: $claim"
    else
        echo "FAILED: $claim"
        failures=$((failures + 1))
    fi
}

against_peft() {
    expect "$1 is at least $2 times as fast as PEFT" "r[1]['seconds_per_step'] >= $2 * r[0]['seconds_per_step']" \
        "$(ragwell bench train --workload "$1" --steps 8)" \
        "$(python3 "$here/peft_baseline.py" "$1" "$shape" --steps 8 --device "$device")"
}

(($#)) || set -- doctor sft dpo serve 24gb
for check; do
    case $check in
    doctor) expect "the device computes what the CPU does" "r[0]['passed']" "$(ragwell doctor)" ;;
    sft) against_peft sft 1 ;;
    dpo) against_peft dpo 2 ;;
    serve)
        expect "answers go on during training" "r[1]['training_steps'] > 0" \
            "$(ragwell bench serve)" "$(ragwell bench serve --while-training sft)"
        ;;
    24gb)
        expect "training and answering stay within 24 GB" "all(one['peak_gpu_mb'] <= 23500 for one in r)" \
            "$(ragwell --set gpu_memory_mb=23500 bench train --workload rl --steps 2 --prompt-tokens 4096)" \
            "$(ragwell --set gpu_memory_mb=23500 bench serve --prompt-tokens 4096 --while-training sft)"
        ;;
    *)
        echo "error: \`$check\` is not a check; use doctor, sft, dpo, serve or 24gb" >&2
        exit 2
        ;;
    esac
done
((failures == 0))
