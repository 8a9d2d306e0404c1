#!/usr/bin/env bash
# Usage: wheel.sh SOURCE BUILD CASE   Installs the Python package into a clean environment, and uses it there.
# shellcheck source=tests/external/common.sh
source "$(dirname "$0")/common.sh"
builder=$tools/wheel/bin/python
require "$builder" readelf

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

# With none of this shell's variables, and nothing on PATH but the environment.
alone() { env -i PATH="$PWD/clean/bin" "$@"; }

use_installed() {
  local native=clean/lib/python3.10/site-packages/gpuprof/_native
  # Each library that is needed is glibc's, comes with it, or lies in the wheel.
  find "$native" -type f -exec ldd {} \; | awk '$2 == "=>" { print $1, $3 }' >needed.txt
  prints "libsqlite3" cat needed.txt
  if grep -vE "^lib(c|m|dl|rt|pthread|gcc_s)\.so|/$native/" needed.txt; then exit 1; fi

  cp "$source_dir"/tests/{data/nsys/known.sqlite,python/standin_gpu.py} .
  prints "Instances" alone gpuprof stats known.sqlite -r cuda_gpu_kern_sum
  cat >app.py <<'END'
import importlib.metadata, importlib.resources, importlib.util, gpuprof, standin_gpu as gpu
assert importlib.resources.files(gpuprof).joinpath("py.typed").is_file()
assert importlib.util.find_spec("pyspark_gpuprof")
gpu.install()
with gpuprof.profile() as p, gpuprof.range("step"):
    gpu.range_push("layer"), gpu.launch(times=3), gpu.range_pop()
print(p.check('Kernels().In("step").In("layer").Count() == 3'))
END
  local standin=STANDIN_GPU=$build/bin/libstandin_gpu.so
  prints "1 passed" alone "$standin" python app.py
  alone "$standin" gpuprof run --osrt -q -o run.gpuprof -- python -c 'import standin_gpu as g; g.install(); g.launch()'
  prints "1 passed" alone gpuprof check run.gpuprof -e 'Kernels().Count() == 1'

  # Another Python, whose pytest finds the plug-in by itself.
  require "$tools/python/bin/pytest"
  echo 'def test_step(gpu_profiler): pass' >test_step.py
  mkdir site && cp -r clean/lib/python3.10/site-packages/gpuprof* site/
  prints "1 skipped" alone PYTHONPATH=site CUDA_VISIBLE_DEVICES= "$tools/python/bin/pytest" test_step.py
}

"$builder" -m venv --without-pip clean
case $case in
  built)
    "$source_dir/cmake/wheel.sh" "$builder" "$build" dist --no-build-isolation --no-index
    ;;
  from-git)
    require git "$source_dir/.git"
    # With this build's settings, and in a folder of the same depth, so that ccache has every object.
    settings=(-C "build-dir=build/${build##*/}" -C "cmake.build-type=$(cached CMAKE_BUILD_TYPE)")
    for name in CMAKE_{C,CXX}_COMPILER CMAKE_CXX_{COMPILER_LAUNCHER,FLAGS} GPUPROF_WARNINGS_AS_ERRORS; do
      settings+=(-C "cmake.define.$name=$(cached "$name")")
    done
    TMPDIR=$scratch CCACHE_BASEDIR=$scratch "$builder" -m pip --disable-pip-version-check wheel --quiet --no-index \
      --no-build-isolation --wheel-dir dist "${settings[@]}" "git+file://$source_dir@$(git -C "$source_dir" rev-parse HEAD)"
    ;;
esac
"$builder" -m pip --python clean/bin/python --disable-pip-version-check install --quiet --no-index dist/gpuprof-*-py3-none-linux_*.whl
use_installed
