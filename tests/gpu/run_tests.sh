#!/usr/bin/env bash
# Usage: ./run [tests|soaks] [--out DIR] [--jobs N] [--seconds N] [--list] [REGEX]
#          Runs the cases whose names match, side by side, and each for at most so many seconds.
#          Results, logs and traces go into DIR as they come; the default is ./results.
#        ./run benchmarks [NAME...] [--help]   times gpuprof beside its peers
#        ./run table DIR...                    prints saved benchmark results, and the targets
#        ./run compare OTHER-GPUPROF           compares records with another build's
#        ./run where                           prints the folder of the unpacked programs
# The native cases need only the NVIDIA driver and CUPTI. Set GPUPROF_CUPTI to try another CUPTI.
set -u
here=$(cd "$(dirname "$0")" && pwd)
usage() { sed -n '2,9s/^# //p' "$0" >&2 && exit 2; }

# Each program holds its own copy of the library, which only an archive can share between them.
unpack() {
  local archive=$here/programs.tar.xz draft
  root=${XDG_CACHE_HOME:-$HOME/.cache}/gpuprof-bundle/$(cksum <"$archive" | tr ' ' -)
  [ -d "$root" ] && return
  mkdir -p "${root%/*}" && draft=$(mktemp -d "$root.XXXXXX") || exit 1
  tar -xJf "$archive" -C "$draft" 2>/dev/null || python3 -m tarfile -e "$archive" "$draft" || exit 1
  mv -T "$draft" "$root" 2>/dev/null || rm -r "$draft"
}

# What a GPU reports after a fault that no test plants.
gpu_fault='illegal (memory|instr)|unspecified launch|misaligned addr|uncorrectable'
gpu_fault+='|cudaError(Illegal|LaunchFailure|Misaligned|ECC)'

# Usage: attempt NAME COMMAND...   Runs it in a folder of its own, and notes the result.
attempt() {
  local name=$1 began=$SECONDS result=ok folder
  shift
  folder=$out/$(tr -cs 'A-Za-z0-9\n' - <<<"$name")
  mkdir -p "$folder"
  (cd "$folder" && exec timeout -k 3 "$seconds" "$@") >"$folder/log" 2>&1 </dev/null
  case $? in
    0) if grep -q SKIPPED "$folder/log"; then result=skip; fi ;;
    124) result=FAIL && echo "It ran out of time." >>"$folder/log" ;;
    *) result=FAIL && echo "Its exit status was not 0." >>"$folder/log" ;;
  esac
  if grep -qE "$gpu_fault" "$folder/log"; then result=FAIL && touch "$out/gpu-fault"; fi
  local line details
  printf -v line '%-4s %s (%d s)' "$result" "$name" $((SECONDS - began))
  echo "$line" >>"$out/results.txt"
  details=$(grep -vE '^(Filters:|Randomness|All tests passed|[-=.~]*$)' "$folder/log" |
    tail -n 25 | cut -c 1-300 | sed 's/^/     /')
  printf '%s\n' "$line${details:+$'\n'$details}"
}

# Usage: start WIDTH NAME COMMAND...   Starts it once fewer than WIDTH cases run.
start() {
  local width=$1
  shift
  grep -qE -- "$pattern" <<<"$1" || return 0
  if [ -n "$only_list" ]; then echo "$1" && return; fi
  while [ "$(jobs -pr | wc -l)" -ge "$width" ]; do wait -n; done
  [ -e "$out/gpu-fault" ] || attempt "$@" &
}

# Usage: start_tagged WIDTH CATCH2-FILTER [RUNS]
start_tagged() {
  local program=$root/bin/gpu_tests name names run list=(--list-tests --verbosity quiet)
  if "$program" --help | grep -q list-test-names-only; then list=(--list-test-names-only); fi # Catch2 v2
  mapfile -t names < <("$program" "$2" "${list[@]}" | grep .)
  [ ${#names[@]} != 0 ] || echo "FAIL gpu_tests lists no case for $2" | tee -a "$out/results.txt"
  for name in "${names[@]}"; do
    for run in $(seq "${3:-1}"); do
      start "$1" "$name${3:+, run $run}" "$program" "${name//,/\\,}"
    done
  done
}

start_nsys_case() {
  local nsys name="under nsys, gpuprof reports busy"
  nsys=$(command -v nsys || find /opt/nvidia -name nsys -type f 2>/dev/null | head -n 1)
  if [ -z "$nsys" ]; then
    start "$jobs" "$name" echo "SKIPPED: nsys is not installed"
    return
  fi
  # shellcheck disable=SC2016
  start "$jobs" "$name" bash -c \
    '"$1" profile -t cuda,nvtx -s none --cpuctxsw none -f true -o under_nsys "$2" >said 2>&1
     tr -s " \n" " " <said | grep -o "Another profiler holds CUPTI: Nsight Systems" && ls under_nsys.*' \
    - "$nsys" "$root/bin/example_quickstart"
}

tests() {
  # The frameworks take longest, so they go first.
  local name frameworks=()
  if command -v python3 >/dev/null; then mapfile -t frameworks < <(python3 "$root/tests/frameworks.py"); fi
  for name in "${frameworks[@]}"; do
    start "$jobs" "frameworks: $name" python3 "$root/tests/frameworks.py" "$name"
  done
  local generator=("$root/bin/generated_programs" --count 128 --out "programs-$$")
  [ -x "${generator[0]}" ] || generator=(echo "SKIPPED: the generator needs CUDA 13 to build")
  start "$jobs" "generated programs get no wrong verdict" "${generator[@]}"
  start_nsys_case
  start "$jobs" "doctor" "$root/bin/gpuprof" doctor
  start "$jobs" "quickstart" "$root/bin/example_quickstart"
  start_tagged "$jobs" '~[soak]~[alone]'
  wait
  start_tagged 1 '[alone]~[soak]'
}

soaks() {
  start_tagged 4 '[crowd]' 8
  wait
  start_tagged 1 '[soak]~[crowd]'
}

run_cases() {
  local suite=$1
  shift
  out=results jobs=12 seconds=45 only_list='' pattern=''
  [ "$suite" = tests ] || seconds=150
  while [ $# != 0 ]; do
    case $1 in
      --out) out=${2:?} && shift ;;
      --jobs) jobs=${2:?} && shift ;;
      --seconds) seconds=${2:?} && shift ;;
      --list) only_list=1 ;;
      -*) usage ;;
      *) pattern=$1 ;;
    esac
    shift
  done
  mkdir -p "$out" && out=$(cd "$out" && pwd) || exit 1
  rm -f "$out/gpu-fault"
  # Earlier results in this folder stay, and are not counted again.
  touch "$out/results.txt"
  local first_line=$(($(wc -l <"$out/results.txt") + 1))
  "$suite"
  wait
  [ -z "$only_list" ] || return 0
  count() { tail -n "+$first_line" "$out/results.txt" | grep -c "^$1"; }
  echo
  tail -n "+$first_line" "$out/results.txt" | grep ^FAIL
  [ ! -e "$out/gpu-fault" ] || echo "The GPU reported an error, so no more cases were started."
  echo "$(count ok) passed, $(count FAIL) failed, $(count skip) skipped in $SECONDS s. The logs are in $out."
  [ "$(count FAIL)" = 0 ] && [ "$(count ok)" != 0 ]
}

unpack
export GPUPROF_REQUIRE_GPU=1
export LD_LIBRARY_PATH="$root/lib/carried${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
case ${1:-} in
  benchmarks) exec python3 "$root/benchmarks/gpu.py" --bin "$root/bin" "${@:2}" ;;
  table) exec python3 "$root/benchmarks/table.py" "${@:2}" ;;
  compare) exec python3 "$root/tests/compare_builds.py" "${@:2}" ;;
  where) echo "$root" ;;
  tests | soaks) run_cases "$@" ;;
  '' | --*) run_cases tests "$@" ;;
  *) usage ;;
esac
