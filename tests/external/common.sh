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

# Usage: sources_of TARGETS [HEADERS]   The sources of the build's gpuprof_TARGET libraries, or those
# that include one of the headers, however indirectly. Both are regular expressions.
sources_of() {
  grep -oE "lib/CMakeFiles/gpuprof_($1)\.dir/[^ \"]+\.o" "$build/compile_commands.json" | sort -u |
    xargs ninja -C "$build" -t deps |
    awk -v wanted="/(${2:-.*})\$" '/^[^ ]/ { object = $1 } /^ / && $1 ~ wanted && !seen[object]++ { print object }' |
    sed -E "s|.*\.dir/(.*)\.o:|$source_dir/lib/\1|"
}

# Usage: compile_all G++ FLAGS...   Compiles the sources that standard input names, as the library's.
# Together they share the work on their headers. If their private names clash, each goes alone.
compile_all() {
  local command=("$@" -std=c++17 -DNDEBUG -DGPUPROF_TOOLKIT_ROOT='""' -I"$source_dir" -I"$source_dir/include" -isystem "$build/generated")
  local sources index
  mapfile -t sources
  [ ${#sources[@]} != 0 ]
  cat "${sources[@]}" >all.cc
  "${command[@]}" all.cc -o all.o 2>/dev/null && return
  for index in "${!sources[@]}"; do "${command[@]}" "${sources[index]}" -o "$index.o"; done
}
