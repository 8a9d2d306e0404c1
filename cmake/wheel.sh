#!/usr/bin/env bash
# Usage: wheel.sh PYTHON BUILD-FOLDER OUT-FOLDER [PIP-ARGS]   Packs a build's gpuprof_wheel target, and python/.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$1 build=$(cd "$2" && pwd) out=$3
"$python" -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$out" "${@:4}" \
  --config-settings cmake.source-dir=cmake/prebuilt_wheel \
  --config-settings "cmake.define.GPUPROF_BUILD=$build" "$root"
