// A "framework" for the Python tests: C functions over the stand-in, with an NVTX of its own.

#include <nvtx3/nvToolsExt.h>

#include <cstdint>

#include "tests/standin/counters.h"
#include "tests/standin/perf.h"
#include "tests/standin/standin.h"

// NOLINTBEGIN(readability-identifier-naming): Python calls them
extern "C" {

void install(bool with_cupti) { standin::Install({}, with_cupti); }
void launch(const char* name) { standin::Launch({name}); }
void launch_recorded(const char* name) { standin::LaunchRecorded(name); }
void upload(std::uint64_t bytes) { standin::Copy(1, bytes); }
void synchronize() { standin::SyncDevice(); }
void migrate(std::uint64_t address, std::uint64_t bytes) {
  standin::UnifiedMemory(1, address, bytes);
}
void lose_kernels(bool lose) { standin::LoseKernels(lose); }
void set_passes(int passes) { standin::SetPasses(passes); }
void subscribe_as(const char* name) { standin::SubscribeAs(name); }
int calls(const char* function) { return standin::Calls(function); }
int nvtx_push(const char* name) { return nvtxRangePushA(name); }
int nvtx_pop() { return nvtxRangePop(); }
}
// NOLINTEND(readability-identifier-naming)
