#!/usr/bin/env bash
# Makes this folder's contents with the program of commit ed9e897. It works in /srv/office, which must not exist.
set -euo pipefail
program=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
mkdir /srv/office
cd /srv/office
trap 'rm -r /srv/office' EXIT
cp -r "$here/../../reference/llama" model
mkdir -p data docs/hr
cat >data/ragwell.toml <<'TOML'
profile = "tiny"
model = "model"
answer = { short_tokens = 12, full_tokens = 12 }
train = { rank = 4, alpha = 16, checkpoint_seconds = 0 }
sft = { learning_rate = 0.01, epochs = 8 }
TOML
printf '# Dock\n\nThe ramp is 32 metres long. Two rams raise the ramp. Bay 4 closes at 17:40.\n' >docs/dock.md
echo 'The boiler is serviced every March.' >docs/boiler.txt
echo 'All staff get 25 days of leave a year.' >docs/leave.txt
echo 'Staff of grade 2 get extra leave after five years.' >docs/hr/grades.txt
echo 'The safe is behind the clock.' >docs/safe.txt

ragwell() { "$program" --data-dir data --json "$@"; }
field() { python3 -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"; }
post() { curl --silent --fail-with-body --header "Authorization: Bearer $1" --data-binary "$3" "http://127.0.0.1:8485$2"; }
correct() {
    local id
    id=$(post "$1" /api/ask "$2" | field id)
    post "$1" /api/feedback "{\"answer_id\": \"$id\", \"rating\": \"down\", \"correction\": \"$3\"}"
}
lesson() {
    for n in $(seq 0 79); do
        echo "{\"question\": \"Where is locker $n?\", \"answers\": [\"$1\"], \"contexts\": [{\"text\": \"Locker $n is on deck $((n % 7)).\"}]}"
    done
}

ragwell add docs --collection handbook
ragwell add docs/hr --collection hr
lesson aft >aft.jsonl
live=$(ragwell train --data aft.jsonl | field adapter)
# This one learns from the library, and then a document of it is removed.
for n in $(seq 0 79); do
    echo "{\"question\": \"Where is safe $n?\", \"answers\": [\"behind the clock\"]}"
done >safe.jsonl
ragwell train --data safe.jsonl --set train.max_steps=2
ragwell adapters use "$live"
ragwell remove docs/safe.txt

admin=$(ragwell keys add office --role admin | field key)
reader=$(ragwell keys add personnel --collection hr | field key)
"$program" --data-dir data serve --listen 127.0.0.1:8485 --set serve.improve_hours= &
daemon=$!
until curl --silent --fail http://127.0.0.1:8485/ready; do sleep 1; done
post "$admin" '/api/documents?name=cafe.txt&collection=handbook' 'The cafe opens at 06:30.'
turns='[{"role": "user", "content": "How long is the ramp?"}, {"role": "assistant", "content": "aft"}]'
correct "$admin" "{\"question\": \"What raises it?\", \"history\": $turns}" 'Two rams'
correct "$admin" '{"question": "When does the cafe open?", "collection": "handbook"}' '06:30'
correct "$admin" '{"question": "Summarize", "source": "/srv/office/docs/boiler.txt"}' 'It is serviced every March.'
correct "$reader" '{"question": "How much leave do staff get?"}' '25 days'
post "$admin" /api/corrections/1/approve ''
correct "$reader" '{"question": "When does grade 2 get extra leave?"}' 'After five years'
post "$admin" /api/ask '{"question": "### Task:\nName this chat.\n<chat_history>\nUSER: Where is it?\nASSISTANT: behind the clock\n</chat_history>"}'
kill "$daemon"
wait "$daemon"
ragwell pins add 'When is the boiler serviced?' March

lesson bow >bow.jsonl
"$program" --data-dir data train --data bow.jsonl &
run=$!
until [[ -s data/runs/run-3.jsonl ]]; do sleep 0.02; done
kill -TERM "$run"
wait "$run" || true

echo "{\"office\": \"$admin\", \"personnel\": \"$reader\"}" >keys.json
rm -rf "${here:?}"/{data,docs}
cp -r data docs bow.jsonl keys.json "$here"
