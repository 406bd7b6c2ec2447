#!/usr/bin/env bash
# Runs a command, usually cargo, where `--features cuda` builds without a GPU. CUDA_ARCH is the GPU generation.
set -euo pipefail
cache=$HOME/.cache/ragwell

if nvcc=$(command -v nvcc); then
    toolkit=$(dirname "$(dirname "$(realpath "$nvcc")")")
else
    toolkit=$cache/cuda
    if [[ ! -x $toolkit/bin/nvcc ]]; then
        installer=$(command -v micromamba mamba conda | head -1) || true
        if [[ -z $installer ]]; then
            echo "There is no nvcc; put a CUDA toolkit on the PATH, or install micromamba so that one can be fetched" >&2
            exit 1
        fi
        echo "Installing CUDA 13.0 (2.2 GB) into $toolkit" >&2
        "$installer" create --yes --quiet --prefix "$toolkit" --override-channels --channel conda-forge \
            cuda-version=13.0 cuda-nvcc cuda-cudart-dev libcublas-dev libcurand-dev cuda-nvrtc-dev cuda-driver-dev
    fi
    export PATH=$PATH:$toolkit/bin
fi

# llama.cpp's crate asks for static CUDA libraries, which weigh hundreds of megabytes. Empty ones satisfy it, and its
# symbols then come from the shared libraries that candle links anyway.
empty=$cache/cuda-empty
mkdir -p "$empty/lib64"
for library in cudart_static cublas_static cublasLt_static culibos; do
    [[ -f $empty/lib64/lib$library.a ]] || ar rc "$empty/lib64/lib$library.a"
done

export CUDA_HOME=$toolkit CUDA_LIBRARY_PATH=$empty
export CUDA_COMPUTE_CAP=${CUDA_ARCH:-90} CMAKE_CUDA_ARCHITECTURES=${CUDA_ARCH:-90}-real
exec "$@"
