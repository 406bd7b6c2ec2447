#!/usr/bin/env bash
# The whole loop, in a data folder that is deleted afterwards. Takes the program's path, and a folder of documents to
# use instead of the sample handbook. A slow CPU may need a larger BUDGET.
set -euo pipefail
program=$(realpath "$1")
# A shell may leave the tilde in `make demo DOCS=~/notes` as it is.
docs=${2:+${2/#\~\//$HOME/}}
sample=$(realpath --relative-to=. "$(dirname "$0")/../tests/sample")

RAGWELL_DATA_DIR=$(mktemp -d)
trap 'rm -rf "$RAGWELL_DATA_DIR"' EXIT
export RAGWELL_DATA_DIR RAGWELL_CONFIG=${DEMO_CONFIG:-tiny}

ragwell() {
    local shown=ragwell word
    for word; do
        [[ $word == *' '* ]] && shown+=" \"$word\"" || shown+=" $word"
    done
    printf '\n$ %s\n' "$shown"
    "$program" "$@"
}

# The last text under a key, for each line of a JSON Lines file.
field() {
    sed -E "s/.*\"$1\": ?\"([^\"]*)\".*/\1/" "$2"
}

# A file that cannot be read is reported, and the others are enough to go on with.
ragwell add "${docs:-$sample/docs}" || [[ -n $docs ]]
if [[ -z $docs ]]; then
    ragwell improve --budget "${BUDGET:-15m}" --exclude "$sample/test.jsonl"
    ragwell eval "$sample/test.jsonl" --adapter base --predictions "$RAGWELL_DATA_DIR/before.jsonl"
    ragwell eval "$sample/test.jsonl" --predictions "$RAGWELL_DATA_DIR/after.jsonl"
    # The first questions whose outcome changed, for better or worse.
    mapfile -t questions < <(
        paste <(field question "$sample/test.jsonl") <(field outcome "$RAGWELL_DATA_DIR/before.jsonl") \
            <(field outcome "$RAGWELL_DATA_DIR/after.jsonl") | awk -F '\t' '$2 != $3 && shown++ < 3 { print $1 }'
    )
else
    ragwell improve --budget "${BUDGET:-15m}"
    # Three of the gate's questions, which were not trained on.
    mapfile -t questions < <(
        "$program" data list --status accepted |
            awk -v RS= -F '\n' '$NF ~ /, gate\)$/ && shown++ < 3 { sub(/^[0-9]+\. /, "", $1); print $1 }'
    )
fi

for question in "${questions[@]}"; do
    ragwell ask "$question" --adapter base
    ragwell ask "$question"
done
if [[ -z $docs ]]; then
    printf '\nA correction needs no training, and also answers the question in other words.\n'
    question="Can I pay by cheque?"
    ragwell ask "$question"
    id=$(field id <("$program" --json ask "$question"))
    ragwell feedback "$id" down --correction "No, cheques are not accepted."
    ragwell ask "May I pay by cheque?"
fi
