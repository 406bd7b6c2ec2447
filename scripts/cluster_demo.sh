#!/usr/bin/env bash
# The demo's loop on a cluster: a nats-server, two workers and a coordinator, all on loopback, and all gone afterwards.
# Takes what demo.sh takes.
set -euo pipefail
program=$(realpath "$1")
scratch=$(mktemp -d)
started=()

stop() {
    # The workers first, or they would report the server's end.
    for process in "${started[@]}"; do
        kill "$process" 2>/dev/null || continue
        wait "$process" || true
    done
    rm -rf "$scratch"
}
trap stop EXIT

# Debian puts it where only root's PATH looks.
PATH=$PATH:/usr/sbin nats-server --addr 127.0.0.1 --port -1 --jetstream --store_dir "$scratch" \
    --ports_file_dir "$scratch" --log "$scratch/nats.log" &
started=($!)
until url=$(grep -soh 'nats://[0-9.:]*' "$scratch"/*.ports); do
    kill -0 "${started[0]}" 2>/dev/null || { cat "$scratch/nats.log" >&2; exit 1; }
    sleep 0.1
done

printf 'profile = "tiny"\n\n[cluster]\nurl = "%s"\n' "$url" >"$scratch/ragwell.toml"
for _ in 1 2; do
    "$program" --config "$scratch/ragwell.toml" worker --threads "$((($(nproc) + 1) / 2))" &
    started=($! "${started[@]}")
done
workers=("${started[@]:0:2}")

here=$(dirname "$0")
RAGWELL_CONFIG=$scratch/ragwell.toml BUDGET=${BUDGET:-30m} "$here/demo.sh" "$program" "${2:-$here/../tests/sample/docs}"
printf '\n$ ragwell status\n'
"$program" --config "$scratch/ragwell.toml" --data-dir "$scratch/data" status | sed -n '/^The cluster/,$p'
for worker in "${workers[@]}"; do
    kill -0 "$worker" 2>/dev/null || { echo "error: a worker ended early; its message is above" >&2; exit 1; }
done
