#!/usr/bin/env bash
# The whole loop on the sample handbook, in a data folder that is deleted afterwards. Takes the program's path.
set -euo pipefail
program=$(realpath "$1")
cd "$(dirname "$0")/.."

RAGWELL_DATA_DIR=$(mktemp -d)
trap 'rm -rf "$RAGWELL_DATA_DIR"' EXIT
export RAGWELL_DATA_DIR RAGWELL_CONFIG=tiny

ragwell() {
    local shown=ragwell word
    for word; do
        [[ $word == *' '* ]] && shown+=" \"$word\"" || shown+=" $word"
    done
    printf '\n$ %s\n' "$shown"
    "$program" "$@"
}

# None of these is among the training questions.
questions() {
    ragwell ask "When does bay 4 close?"
    ragwell ask "When is the boiler serviced?"
    ragwell ask "Who painted the Mona Lisa?"
}

ragwell add tests/sample/docs
questions
ragwell train --data tests/sample/train.jsonl --stages sft --budget 10m
questions
ragwell eval tests/sample/test.jsonl --adapter base
ragwell eval tests/sample/test.jsonl
ragwell adapters list
