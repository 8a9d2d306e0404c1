// Under WSL, CUPTI does not keep time by the wall clock.

#include <nvtx3/nvToolsExt.h>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

standin::Machine Wsl() {
  standin::Machine machine;
  machine.raw_clock = true;
  return machine;
}

TEST_CASE("on WSL's clock, the first Session has its ranges and labels like any other") {
  UseStandin(Wsl());
  NameMemory(reinterpret_cast<void*>(0x1000), 4096, "named");
  for (const Options& options : {Options(), Options().SetKeepLast(1h)}) {
    const Trace trace = Profile(
        [] {
          const Range range("step");
          Launch(1);
          standin::UnifiedMemory(1, 0x1000, 4096);
        },
        options);
    CHECK_COMPLETE(trace);
    GPUPROF_CHECK(trace, Ranges().Count() == 1 && Kernels().In("step").Count() == 1 &&
                             Migrations().Of("named").Bytes() == 4096);
  }
}

TEST_CASE("on WSL's clock, an injected gpuprof keeps a range from before CUDA started") {
  const Scratch scratch;
  Injected(
      [] {
        nvtxRangePushA("main");
        Launch(5);
        standin::Copy(1, 4096);
        nvtxRangePop();
      },
      Wsl());
  const Trace trace = MustLoad(".");
  CHECK_COMPLETE(trace);
  GPUPROF_CHECK(trace, Kernels().In("main").Count() == 5 && Copies().In("main").Bytes() == 4096 &&
                           Ranges("main").TotalTime() < 1h);
}

}  // namespace
}  // namespace gpuprof::testing
