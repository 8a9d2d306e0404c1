#!/usr/bin/env bash
# Usage: run.sh SOURCE BUILD PYTEST-ARGS...   Tests python/ with the build's command and library. Paths are absolute.
# shellcheck source=tests/external/common.sh
source "$(dirname "$0")/../external/common.sh"
environment=$tools/python
require "$environment/bin/pytest"
[ ! -d "$environment/lib/jvm" ] || export JAVA_HOME=$environment/lib/jvm
export PATH=$build/bin:$environment/bin:$PATH PYTHONPATH=$source_dir/python PYTHONDONTWRITEBYTECODE=1
pytest -q -rs -p no:cacheprovider --basetemp "$scratch/pytest" "${@:3}"
