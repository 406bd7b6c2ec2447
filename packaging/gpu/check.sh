#!/usr/bin/env bash
# Every check that needs a GPU, with no network. Give the names of some to run only those.
# SHAPE is a name in shapes/, and DEVICE is cuda unless the checks themselves are being tried out on a CPU.
set -uo pipefail
here=$(dirname "$(realpath "$0")")
shape=$here/shapes/${SHAPE:-qwen2.5-7b}.json
device=${DEVICE:-cuda}
failures=0
command -v python3 >/dev/null || { echo "error: the checks need python3; \`ragwell doctor --gpu\` does not" >&2; exit 1; }

RAGWELL_DATA_DIR=$(mktemp -d)
trap 'rm -rf "$RAGWELL_DATA_DIR"' EXIT
export RAGWELL_DATA_DIR

options=(--json --config gpu --set "device=$device" --model "random:$shape")
small_card=(--set gpu_memory_mb=23500)

ragwell() {
    "$here/ragwell" "${options[@]}" "$@"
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

peft() {
    python3 "$here/peft_baseline.py" "$1" "$shape" --steps 8 --device "$device" --micro-batch "$2"
}

against_peft() {
    expect "$1 is at least $2 times as fast as PEFT at its best" \
        "all(peer['seconds_per_step'] >= $2 * r[0]['seconds_per_step'] for peer in r[1:])" \
        "$(ragwell bench train --workload "$1" --steps 8)" "$(peft "$1" 1)" "$(peft "$1" 4)"
}

# Answers from a second process, once the first has taken a training step.
beside_a_trainer() {
    local log=$RAGWELL_DATA_DIR/trainer.log trainer
    "$here/ragwell" "${options[@]}" "$@" bench train --steps 1000000 >"$log" 2>&1 &
    trainer=$!
    until grep -qs 'timing steps' "$log" || ! kill -0 $trainer 2>/dev/null; do sleep 1; done
    ragwell "$@" bench serve
    kill $trainer || cat "$log"
    wait
    rm "$log"
}

(($#)) || set -- doctor sft dpo serve 24gb
for check; do
    case $check in
    doctor) expect "the device computes what the CPU does" "r[0]['passed']" "$(ragwell doctor)" ;;
    sft) against_peft sft 1 ;;
    dpo) against_peft dpo 2 ;;
    serve)
        expect "answers go on during training" "r[1]['training_steps'] > 0 and r[2]['requests'] > 0" \
            "$(ragwell bench serve)" "$(ragwell bench serve --while-training sft)" "$(beside_a_trainer)"
        ;;
    24gb)
        expect "training and answering stay within 24 GB" "all(one['peak_gpu_mb'] <= 23500 for one in r)" \
            "$(ragwell "${small_card[@]}" bench train --workload rl --steps 2 --prompt-tokens 4096)" \
            "$(ragwell "${small_card[@]}" bench serve --prompt-tokens 4096 --while-training sft)" \
            "$(beside_a_trainer "${small_card[@]}")"
        ;;
    *)
        echo "error: \`$check\` is not a check; use doctor, sft, dpo, serve or 24gb" >&2
        exit 2
        ;;
    esac
done
((failures == 0))
