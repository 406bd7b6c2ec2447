#!/usr/bin/env bash
# Packs a CUDA build with its launcher and checks. Takes the program and the archive to write.
set -euo pipefail
program=$1 archive=$2
limit=60000000

if [[ $(readelf --dynamic "$program") != *libcublas.so.13* ]]; then
    echo "$program is not built against CUDA 13; run \`make gpu-bundle\` with no other nvcc on the PATH" >&2
    exit 1
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/ragwell
install -D --strip "$program" "$root/libexec/ragwell"
install packaging/gpu/launch.sh "$root/ragwell"
install packaging/gpu/check.sh "$root/check"
cp -r scripts/peft_baseline.py configs/shapes docs/gpu.md LICENSE-APACHE LICENSE-MIT "$root"

mkdir -p "$(dirname "$archive")"
tar --create --xz --owner=0 --group=0 --file "$archive" --directory "$stage" ragwell
size=$(stat --format=%s "$archive")
echo "$archive: $((size / 1000000)) MB"
if ((size > limit)); then
    echo "That is over the limit of $((limit / 1000000)) MB" >&2
    exit 1
fi
