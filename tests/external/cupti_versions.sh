#!/usr/bin/env bash
# The decoder against one real CUPTI release: its headers lay records out, and its library steps through them.
# shellcheck source=tests/external/common.sh
source "$(dirname "$0")/common.sh"
root=$tools/cupti-$case/targets/x86_64-linux
library=$root/lib/libcupti.so.${case%.*}
if [ "$case" = toolkit ]; then # the one that the build uses
  root=$(dirname "$CUDA_INCLUDE")
  library=$(find -L "$root/lib" "$root/lib64" -maxdepth 1 -name libcupti.so -print -quit 2>/dev/null || true)
  case=1
fi
require "$library"

newest() { grep -ohE "^} CUpti_Activity$1[0-9]* ?;" "$root/include/cupti_activity.h" | tr -d '}; ' | sort -V | tail -n 1; }
defines=()
for record in Kernel Memcpy MemcpyPtoP Memset Memory Synchronization UnifiedMemoryCounter; do
  defines+=("-DNEWEST_$record=$(newest $record)")
done
g++ -std=c++17 -shared -fPIC "${defines[@]}" -isystem "$root/include" "$source_dir/tests/cupti/record_maker.cc" -o maker.so

if [ "$case" = 13.2 ]; then
  # This library crashes when it is called without a driver, so only its headers can be used.
  "$build/bin/decoder_check" ./maker.so
  for folder in /nowhere "$root/lib/stubs"; do
    mkdir -p driver && ln -sf "$folder/libcuda.so" driver/libcuda.so.1
    if "$build/bin/gpuprof" doctor >/dev/null; then continue; fi
    prints "NVIDIA driver" env LD_LIBRARY_PATH="$PWD/driver:$root/lib" GPUPROF_CUPTI="$library" LD_PRELOAD="$library" "$build/bin/example_from_c"
  done
else
  prints "CUPTI $case" "$build/bin/decoder_check" ./maker.so "$library"
fi

# The recorder also builds with these headers. The build has shown that for its own.
if [ "$case" != 1 ]; then
  sources_of 'record|inject' 'cuda\.h|cupti[a-z_]*\.h' |
    compile_all g++ -fsyntax-only -isystem "$root/include" -idirafter "$CUDA_INCLUDE"
fi
