# shellcheck shell=bash disable=SC2034
# Sourced by the scripts here, whose arguments are the source folder, the build folder and a case.
set -euo pipefail
source_dir=$1 build=$2 case=${3:-}
tools=${GPUPROF_TOOLS:-/nowhere}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Skips the test unless each argument is a command or a path.
require() {
  for needed; do
    command -v "$needed" >/dev/null || [ -e "$needed" ] && continue
    echo "$needed is missing. tests/external/fetch_tools.sh and .ci/run install what these tests use."
    [ -n "${GPUPROF_REQUIRE_TOOLS:-}" ] && exit 1
    exit 77
  done
}

# Usage: prints TEXT COMMAND...   The command must succeed and print the text.
prints() {
  local text=$1
  shift
  "$@" >output.txt 2>&1 && grep -qF -- "$text" output.txt && return
  cat output.txt
  echo "FAILED: $* should succeed and print: $text"
  exit 1
}

# The stand-in driver and CUPTI, for a program that was built elsewhere.
on_standin() {
  LD_LIBRARY_PATH=$build/tests/standin/driver GPUPROF_CUPTI=$build/tests/standin/13/libcupti.so.13 "$@"
}
