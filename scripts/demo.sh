#!/usr/bin/env bash
# Answers before and after fine-tuning, in a data folder that is deleted afterwards. Takes the program's path. Given a
# folder too, it runs `improve` on those documents; a slow CPU may need a larger BUDGET.
set -euo pipefail
program=$(realpath "$1")
# A shell may leave the tilde in `make demo DOCS=~/notes` as it is.
docs=${2:+${2/#\~\//$HOME/}}
sample=$(realpath --relative-to=. "$(dirname "$0")/everyday/test/campsite")

RAGWELL_DATA_DIR=$(mktemp -d)
trap 'rm -rf "$RAGWELL_DATA_DIR"' EXIT
export RAGWELL_DATA_DIR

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
    printf '\nFirst the bare model answers, and then the model with its starter adapter, which saw none of these documents.\n'
    ragwell eval "$sample/questions.jsonl" --adapter base --predictions "$RAGWELL_DATA_DIR/before.jsonl"
    ragwell eval "$sample/questions.jsonl" --predictions "$RAGWELL_DATA_DIR/after.jsonl"
    printf '\nThe first questions whose outcome changed, for better or worse:\n'
    mapfile -t questions < <(
        paste <(field question "$sample/questions.jsonl") <(field outcome "$RAGWELL_DATA_DIR/before.jsonl") \
            <(field outcome "$RAGWELL_DATA_DIR/after.jsonl") | awk -F '\t' '$2 != $3 && shown++ < 4 { print $1 }'
    )
else
    ragwell improve --budget "${BUDGET:-30m}"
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
