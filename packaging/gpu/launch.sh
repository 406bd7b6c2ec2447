#!/usr/bin/env bash
# Starts the bundled program against this machine's own driver and CUDA libraries, or says which are missing.
set -euo pipefail
program=$(dirname "$(realpath "$0")")/libexec/ragwell

for folder in "${CUDA_HOME:-/usr/local/cuda}"/{lib64,lib} /usr/local/nvidia/lib64; do
    [[ -d $folder ]] && export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder
done

missing=$(ldd "$program" | awk '/=> not found/ { print $1 }' | sort -u | xargs)
if [[ $missing == *libcuda.so* ]]; then
    echo "error: this machine has no NVIDIA driver (libcuda.so.1); install one, or use ragwell's CPU build" >&2
    exit 1
elif [[ -n $missing ]]; then
    echo "error: these libraries are missing: $missing; install them, or name CUDA's folder in CUDA_HOME" >&2
    exit 1
fi
exec "$program" "$@"
