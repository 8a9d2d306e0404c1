#!/usr/bin/env bash
# Runs a GPU bundle's tests, each in its own process. It needs only the NVIDIA driver and CUPTI.
#
# Usage: ./run [tests [CATCH2-FILTER] | peers | examples | benchmarks [OPTIONS]]
# With no argument: tests, peers and examples. Set GPUPROF_CUPTI to try another CUPTI.
set -u
here=$(cd "$(dirname "$0")" && pwd)
export GPUPROF_REQUIRE_GPU=1
export LD_LIBRARY_PATH="$here/lib/carried${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
passed=0 failed=0 skipped=0

attempt() {
  local name=$1 began=$SECONDS log
  shift
  if log=$(timeout -k 5 "${TEST_SECONDS:-240}" "$@" 2>&1 </dev/null); then
    if grep -q SKIPPED <<<"$log"; then skipped=$((skipped + 1)); else passed=$((passed + 1)); fi
    echo "ok   $name ($((SECONDS - began)) s)"
    grep -vE '^(Filters:|Randomness|All tests passed|=+$|$)' <<<"$log" | sed 's/^/     /'
  else
    failed=$((failed + 1))
    printf 'FAIL %s (%d s)\n%s\n' "$name" $((SECONDS - began)) "$log"
  fi
}

tests() {
  local program=$here/bin/gpu_tests name names list=(--list-tests --verbosity quiet)
  if "$program" --help | grep -q list-test-names-only; then list=(--list-test-names-only); fi # Catch2 v2
  names=$("$program" "$@" "${list[@]}" | grep .) || { echo "No test matches: $*" && return 1; }
  while IFS= read -r name; do
    attempt "$name" "$program" "${name//,/\\,}"
  done <<<"$names"
}

# The checks that need other tools, where those are installed.
peers() {
  if python3 -c 'import torchvision, cupy' 2>/dev/null; then
    attempt "kernel counts equal torch.profiler's" python3 "$here/against_torch.py" "$here/bin/gpuprof"
  else
    echo "skip PyTorch: torchvision or CuPy is not installed"
    skipped=$((skipped + 1))
  fi
  local nsys
  nsys=$(command -v nsys || find /opt/nvidia -name nsys -type f 2>/dev/null | head -n 1)
  if [ -n "$nsys" ]; then
    # shellcheck disable=SC2016
    attempt "under nsys, gpuprof reports busy" bash -c \
      '"$1" profile -t cuda,nvtx -s none --cpuctxsw none -f true -o under_nsys "$2" 2>&1 |
         grep -m 1 "Another profiler holds CUPTI: Nsight Systems"; sleep 3; ls under_nsys.*' \
      - "$nsys" "$here/bin/example_quickstart"
  else
    echo "skip nsys: it is not installed"
    skipped=$((skipped + 1))
  fi
}

examples() {
  attempt "doctor" "$here/bin/gpuprof" doctor
  attempt "quickstart" "$here/bin/example_quickstart"
}

case ${1:-all} in
  benchmarks) shift && exec python3 "$here/benchmarks/gpu.py" --bin "$here/bin" "$@" ;;
  tests) shift && tests "$@" ;;
  peers) peers ;;
  examples) examples ;;
  all) tests && peers && examples ;;
  *) sed -n '4,5s/^# //p' "$0" >&2 && exit 2 ;;
esac
echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" = 0 ] && [ "$passed" -gt 0 ]
