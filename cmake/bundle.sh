#!/usr/bin/env bash
# Usage: bundle.sh BUILD-FOLDER OUT-FOLDER   Gathers what a GPU host needs to run the tests and benchmarks.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$1 out=$2
most_bytes=25000000
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

mkdir -p "$out" "$tree"/{bin,lib/gpuprof,lib/carried,benchmarks,tests}
# These keep their symbols and line tables, which some tests look up.
cp "$build"/bin/{gpu_tests,call_sites,example_{annotated,catch2,flight_recorder,gtest,page_faults,ping_pong,quickstart,solver,transposes}} "$tree/bin/"
stripped=(gpuprof device_launches bench_cycle libbench_work.so libbench_floor.so)
# Only CUDA 13 and later can build the generator.
if [ -e "$build/bin/generated_programs" ]; then stripped+=(generated_programs libgenerated_device_launches.so); fi
for name in "${stripped[@]}"; do strip -o "$tree/bin/$name" "$build/bin/$name"; done
cp -P "$build"/lib/gpuprof/libgpuprof*.so* "$tree/lib/gpuprof/"
cp "$root"/benchmarks/{gpu,measure,table,tracers,turns}.py "$tree/benchmarks/"
cp "$root"/tests/gpu/*.py "$tree/tests/"
# The host has its own C and C++ runtime, and compression libraries.
ldd "$tree"/bin/* | awk '$2 == "=>" && $1 ~ /^lib(sqlite3|absl|protobuf|utf8|gtest)/ { print $3 }' | sort -u |
  xargs -r cp -L -t "$tree/lib/carried/"
cp "$build/bin/solver.baseline" "$tree/bin/"

# The dictionary spans several programs, so their copies of gpuprof and the CUDA runtime are stored once.
tar -C "$tree" --sort=name -cf - . | xz --lzma2=preset=1,dict=32MiB >"$out/programs.tar.xz"
cp "$root/tests/gpu/run_tests.sh" "$out/run"

bytes=$(wc -c <"$out/programs.tar.xz")
if [ "$bytes" -gt $most_bytes ]; then
  echo "The bundle has $bytes bytes, and may have at most $most_bytes." >&2
  exit 1
fi
