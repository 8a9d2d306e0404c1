#!/usr/bin/env bash
# Each way to link with gpuprof, from outside the checkout.
# shellcheck source=tests/external/common.sh
source "$(dirname "$0")/common.sh"
nvcc=${NVCC:-nvcc}
quickstart=$source_dir/examples/quickstart.cu
unity=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=50 -DCMAKE_CXX_COMPILER_LAUNCHER="$source_dir/.ci/unity.py")

install_moved() {
  cmake --install "$build" --prefix first >/dev/null
  mv first moved
}

# CUDA itself cannot start on the stand-in, but the ranges are recorded, written and read back.
check_app() {
  on_standin ./app >/dev/null
  prints "1 passed" "$1/bin/gpuprof" check run.gpuprof -e 'Ranges("step").Count() == 10'
  rm run.gpuprof
}

with_cmake() {
  cmake -S "$source_dir/examples/cmake" -B out -G Ninja -DCMAKE_CUDA_COMPILER="$nvcc" -DCMAKE_CUDA_ARCHITECTURES=75 "$@" >/dev/null
  cmake --build out --target app
  cp out/app .
}

with_nvcc() {
  "$nvcc" -I"$1/include" "$quickstart" -L"$1/lib" -lgpuprof -o app
  check_app "$1"
  prints forward "$1/bin/gpuprof" run -- "$build/bin/standin_program"
}

case $case in
  find_package)
    install_moved
    with_cmake -DCMAKE_PREFIX_PATH="$PWD/moved"
    check_app moved
    ;;
  one-language)
    install_moved
    for project in "CUDA $quickstart" "C $source_dir/examples/from_c.c"; do
      read -r language file <<<"$project"
      cmake -S "$source_dir/tests/external/one_language" -B "$language" -G Ninja -DLANGUAGE="$language" -DSOURCE="$file" \
        -DCMAKE_PREFIX_PATH="$PWD/moved" -DCMAKE_CUDA_COMPILER="$nvcc" -DCMAKE_CUDA_ARCHITECTURES=75 --no-warn-unused-cli >/dev/null
      cmake --build "$language"
    done
    on_standin C/app
    cp CUDA/app .
    check_app moved
    ;;
  FetchContent)
    require git "$source_dir/.git"
    with_cmake -DGPUPROF_URL="file://$source_dir" -DGPUPROF_TAG="$(git -C "$source_dir" rev-parse HEAD)" "${unity[@]}"
    check_app "$build"
    ;;
  pkg-config)
    install_moved
    read -ra flags < <(PKG_CONFIG_PATH=moved/lib/pkgconfig pkg-config --cflags --libs gpuprof)
    "$nvcc" "$quickstart" "${flags[@]}" -o app
    check_app moved
    cc "$source_dir/examples/from_c.c" "${flags[@]}" -o from_c
    on_standin ./from_c
    ;;
  nvcc)
    install_moved
    with_nvcc moved
    ;;
  cpack)
    require dpkg-shlibdeps file
    cpack --config "$build/CPackConfig.cmake" -B "$PWD" >/dev/null
    prints libsqlite3 dpkg-deb --field gpuprof_*.deb Depends
    dpkg-deb -x gpuprof_*.deb deb
    with_nvcc deb/usr
    mkdir tar
    tar -xf gpuprof-*.tar.gz -C tar --strip-components 1
    with_nvcc tar
    ;;
  symbols)
    { nm -g --defined-only "$build/lib/libgpuprof.a" && nm -D --defined-only "$build/lib/gpuprof/libgpuprof.so"; } |
      awk 'NF == 3 { print $3 }' >symbols.txt
    prints gpuprof_start cat symbols.txt
    if grep -vE '^(_ZNK?7gpuprof|gpuprof_|DW\.ref\.|InitializeInjection)' symbols.txt; then exit 1; fi
    if nm "$build/lib/libgpuprof.a" | grep -E ' [UTWVu] .*(absl|protobuf|ZSTD_|nlohmann|inflate|crc32)'; then exit 1; fi
    ;;
  other-protobuf)
    deps=$tools/deps
    require "$deps/bin/protoc"
    host=$source_dir/tests/external/protobuf_host
    "$deps/bin/protoc" -I"$host" --cpp_out=. "$host/host.proto"
    g++ -std=c++17 -c -I. -I"$deps/include" -I"$source_dir/include" host.pb.cc "$host/main.cpp"
    read -ra theirs < <(PKG_CONFIG_PATH=$deps/lib/pkgconfig pkg-config --libs protobuf)
    ours=$build/lib/libgpuprof.a
    g++ ./*.o "$ours" "${theirs[@]}" -Wl,-rpath,"$deps/lib" -o first
    g++ ./*.o "${theirs[@]}" "$ours" -Wl,-rpath,"$deps/lib" -o second
    for program in first second; do prints 'protobuf 6033 PASSED text: "kept"' on_standin ./$program; done
    ;;
  headers)
    require clang++
    warnings=-Wall,-Wextra,-Wshadow,-Wconversion,-Werror
    read -ra flags <<<"${warnings//,/ } -Wpedantic -x c++ -fsyntax-only"
    flags+=(-I"$source_dir/include")
    # Each header stands alone. Warnings show as well in all of them together, which costs far less.
    for header in "$source_dir"/include/gpuprof/*.h; do
      echo "#include <gpuprof/$(basename "$header")>" | tee -a all.txt >alone.cu
      g++ -std=c++17 "${flags[@]}" alone.cu
    done
    for left_out in catch2.h gtest.h; do # These two define the same macros.
      grep -vF $left_out all.txt >all.cu
      for standard in c++17 c++20; do
        for compiler in g++ clang++; do "$compiler" -std=$standard "${flags[@]}" all.cu; done
        "$nvcc" -std=$standard --Werror all-warnings -Xcompiler $warnings -I"$source_dir/include" -c all.cu
      done
    done
    gcc -std=c99 -Wall -Wextra -Wpedantic -Werror -I"$source_dir/include" -fsyntax-only "$source_dir/examples/from_c.c"
    printf '#include <gpuprof/range.h>\nvoid f() { gpuprof::Range("x"); }\n' >temporary.cc
    for compiler in g++ clang++; do prints nodiscard "$compiler" -std=c++17 -I"$source_dir/include" -c temporary.cc; done
    ;;
  adapters)
    v3=$tools/deps/include
    require "$v3/catch2/catch_test_macros.hpp"
    adapters=$source_dir/tests/external/adapters
    compile=(g++ -std=c++17 -Wall -Wextra -Wshadow -Werror -I"$source_dir/include")
    "${compile[@]}" -fsyntax-only "$adapters/catch2.cc"
    # No package has Catch2's single header, so this makes one of its parts in the same way.
    mkdir single
    python3 "$adapters/amalgamate.py" "$v3" >single/catch_amalgamated.hpp
    "${compile[@]}" -fsyntax-only -DAMALGAMATED -isystem single "$adapters/catch2.cc"
    "${compile[@]}" "$adapters/gtest.cc" "$build/lib/libgpuprof.a" -lgtest_main -lgtest -o app
    if ./app >output.txt; then exit 1; fi
    [ "$(grep -o 'batch .' output.txt | xargs)" = "batch 3 batch 4 batch 5" ]
    ;;
  layouts)
    require clang++
    use_layout() { "${compiler[@]}" -std=c++17 -Wall -Wextra -Werror -I"$source_dir/include" "$@" -o app; }
    hosts=$source_dir/tests/external/layout_hosts
    archive=$build/lib/libgpuprof.a
    for layout in "g++ -D_GLIBCXX_USE_CXX11_ABI=0" "g++ -D_GLIBCXX_DEBUG" "clang++ -stdlib=libc++"; do
      read -ra compiler <<<"$layout"
      [[ $layout != *libc++ ]] || require /usr/include/c++/v1/string
      use_layout -O1 -ffunction-sections -fdata-sections -c "$hosts/session.cc"
      mv app session.o
      for library in "$archive" "$build/lib/gpuprof/libgpuprof.so"; do
        if use_layout session.o -Wl,--gc-sections "$library" -l:libstdc++.so.6 2>output.txt; then exit 1; fi
        grep -m 1 -F use_only_c.h output.txt
      done
      use_layout -DGPUPROF_DISABLE "$hosts/session.cc"
      prints "compiled out" ./app
      # libc++ has a string_view of its own, so it cannot use range.h.
      [[ $layout = *libc++ ]] && ranges=-DWITHOUT_RANGE_H || ranges=-UWITHOUT_RANGE_H
      use_layout "$ranges" "$hosts/plain.cc" "$archive" -l:libstdc++.so.6
      on_standin ./app
      prints "1 passed" "$build/bin/gpuprof" check plain.gpuprof -e 'Ranges("step").Count() == 1'
    done
    # A library that was itself built with another layout takes programs with that layout.
    compiler=(g++ -D_GLIBCXX_USE_CXX11_ABI=0)
    cmake -S "$source_dir" -B old -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="${compiler[1]}" \
      "${unity[@]}" -DGPUPROF_BUILD_{SUMMARIZER,COMMAND,TESTS}=OFF -DCUDAToolkit_ROOT="$(dirname "$nvcc")/.." >/dev/null
    cmake --build old -j "$(nproc)"
    for library in old/lib/libgpuprof.a "$PWD/old/lib/gpuprof/libgpuprof.so"; do
      use_layout "$hosts/session.cc" "$library" -Wl,-rpath,"$PWD/old/lib/gpuprof"
      prints "OK, OK" on_standin ./app
    done
    ;;
  disabled)
    "$nvcc" -DGPUPROF_DISABLE -I"$source_dir/include" "$source_dir/examples/flight_recorder.cu" -o app
    prints "compiled out" ./app
    gcc -DGPUPROF_DISABLE -Wall -Werror -I"$source_dir/include" "$source_dir/examples/from_c.c" -o from_c
    ;;
  c-and-python)
    install_moved
    cc -Imoved/include "$source_dir/examples/from_c.c" -Lmoved/lib -lgpuprof -lstdc++ -lm -o with_archive
    cc -Imoved/include "$source_dir/examples/from_c.c" -Lmoved/lib/gpuprof -Wl,-rpath,"$PWD/moved/lib/gpuprof" -lgpuprof -o with_shared
    for program in ./with_archive ./with_shared "$build/bin/example_from_c"; do
      rm -f from_c.gpuprof
      on_standin "$program"
      prints "1 passed" "$build/bin/gpuprof" check from_c.gpuprof -e 'Ranges("step").Count() == 1'
    done
    PATH=$PWD/moved/bin:$PATH PYTHONPATH=$source_dir/python on_standin python3 -B "$source_dir/examples/from_python.py"
    prints "1 passed" "$build/bin/gpuprof" check from_python.gpuprof -e 'Ranges("step").Count() == 1'
    ;;
  aarch64)
    require aarch64-linux-gnu-g++
    # Only these headers of the host's, which are the same on every architecture.
    mkdir include
    ln -s /usr/include/{absl,google,zstd.h,zstd_errors.h} include/
    sources_of 'common|record|inject' |
      compile_all aarch64-linux-gnu-g++ -c -fPIC -Wall -Wextra -Werror -isystem include -isystem "$CUDA_INCLUDE"
    aarch64-linux-gnu-g++ -shared ./*.o -o libgpuprof.so
    prints AArch64 readelf -h libgpuprof.so
    ;;
  mpirun)
    require mpirun
    mpirun --allow-run-as-root --oversubscribe -n 4 "$build/bin/gpuprof" run -q -o job/ -- "$build/bin/standin_program" work 10
    prints "1 passed" "$build/bin/gpuprof" check job -e 'Kernels().Count() == 100'
    prints "The worst is rank 3" "$build/bin/gpuprof" stats job --width 0
    rm job/rank1-*
    prints "Missing: 1." "$build/bin/gpuprof" stats job --width 0
    ;;
  skips)
    # The adapters' skip, and GPUPROF_REQUIRE_GPU, with every GPU hidden.
    export CUDA_VISIBLE_DEVICES=-1
    unset GPUPROF_REQUIRE_GPU
    for example in catch2 gtest; do
      "$build/bin/example_$example" | grep SKIPPED
      if GPUPROF_REQUIRE_GPU=1 "$build/bin/example_$example" >output.txt; then exit 1; fi
      grep -E "${example}_test.cu:[0-9]+" output.txt
      grep "GPUPROF_REQUIRE_GPU is set" output.txt
    done
    ;;
  *) exit 2 ;;
esac
