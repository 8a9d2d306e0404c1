#!/usr/bin/env bash
# Usage: bundle.sh BUILD-FOLDER OUT-FOLDER   Gathers what a GPU host needs to run the tests and benchmarks.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$1 out=$2

mkdir -p "$out"/{bin,lib/gpuprof,lib/carried,benchmarks}
cp "$build"/bin/{gpuprof,gpu_tests,bench_native,libbench_work.so,example_*} "$out/bin/"
cp "$build/lib/gpuprof/libgpuprof.so" "$out/lib/gpuprof/"
cp "$root"/benchmarks/{gpu,peer}.py "$out/benchmarks/"
cp "$root/tests/gpu/against_torch.py" "$out/"
cp "$root/tests/gpu/run_tests.sh" "$out/run"
# The examples and tests keep their symbols and line tables, which some tests look up.
strip "$out"/bin/{gpuprof,bench_native,libbench_work.so} "$out/lib/gpuprof/libgpuprof.so"
# The host has its own C and C++ runtime, and compression libraries.
ldd "$out"/bin/* | awk '$2 == "=>" && $1 ~ /^lib(dw|elf|sqlite3|absl|protobuf|utf8|gtest)/ { print $3 }' | sort -u |
  xargs -r cp -L -t "$out/lib/carried/"
