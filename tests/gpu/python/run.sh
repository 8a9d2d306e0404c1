#!/usr/bin/env bash
# Usage: run.sh WHEEL-FOLDER OUT-FOLDER [REGEX]   Installs the wheel apart, and runs the files here that match.
# It needs a GPU, and a python3 with pip and pytest. A file skips if its framework is missing.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
wheels=$(cd "$1" && pwd) out=$(mkdir -p "$2" && cd "$2" && pwd) pattern=${3:-}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
python3 -m pip install --quiet --no-index --no-deps --target site "$wheels"/gpuprof-*.whl
cp "$here"/*.py .
export PYTHONPATH=$scratch/site PATH=$scratch/site/bin:$PATH GPUPROF_REQUIRE_GPU=1
export XLA_PYTHON_CLIENT_PREALLOCATE=false

# Each file has a process of its own, since a process has one CUPTI.
attempt() {
  grep -qE -- "$pattern" <<<"$1" || return 0
  local status=0
  timeout -k 3 70 python3 -m pytest -rsP --tb=short -v -W error::gpuprof.MissingDataWarning \
    -o cache_dir="$out/${1%.py}" "$1" >"$out/${1%.py}.log" 2>&1 || status=$?
  # 5 is a file that was skipped whole.
  [ $status = 0 ] || [ $status = 5 ] || touch failed
  echo "$1: $(tail -n 1 "$out/${1%.py}.log" | tr -d =)"
}

for file in test_*.py; do
  [ "$file" = test_counters.py ] || attempt "$file" &
done
wait
if grep -lE 'illegal (memory|instr)|unspecified launch|misaligned addr|uncorrectable' "$out"/test_*.log; then
  echo "The GPU reported an error, so nothing more was started." && exit 1
fi
# The counters see the whole GPU, so nothing runs beside them.
attempt test_counters.py
echo "The logs are in $out."
[ ! -e failed ]
