// Real CUPTI records from an H100. The expected values come from the .cu files beside them.

#include <cstdlib>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

Trace Replayed(const char* name, std::uint32_t cupti_version) {
  setenv("NVTX_INJECTION64_PATH", "/any/where/libcupti.so", 1);
  UseStandin({13000, cupti_version});
  return Profile([&] { standin::Replay(std::string(GPUPROF_TEST_DATA "/") + name); });
}

void CheckKnown(const Trace& trace) {
  for (const SourceCoverage& source : CoverageOf(trace).overall) {
    const bool on_by_default = source.source < Source::kOsCalls;
    CHECK(StateOf(trace, source.source) == (on_by_default ? "complete" : "off"));
  }
  GPUPROF_CHECK(trace, Kernels().Count() == 41);
  GPUPROF_CHECK(trace, Kernels("scale<float, 2>").Each("step").Count() == 7);
  GPUPROF_CHECK(trace, Kernels("scale").In("inner").Count() == 5);
  GPUPROF_CHECK(trace, Copies(kHostToDevice).In("upload").Bytes() == 12_MiB);
  GPUPROF_CHECK(trace, Copies(kDeviceToDevice).In("step").Bytes() == 10_MiB);
  GPUPROF_CHECK(trace, Copies(kDeviceToHost).Bytes() == 4_MiB);
  GPUPROF_CHECK(trace, Memsets().In("upload").Bytes() == 4_MiB);
  GPUPROF_CHECK(trace, Syncs().Count() == 6 + 3);  // its three calls of cudaFree wait too
  GPUPROF_CHECK(trace, Allocations().Count() == 3 && Allocations().PeakMemory() == 24_MiB);
  GPUPROF_CHECK(trace, Migrations(kHostToDevice).Bytes() == 16_MiB &&
                           Migrations(kDeviceToHost).Bytes() == 16_MiB);
  GPUPROF_CHECK(trace, CpuPageFaults().Count() == 96);
  CHECK(At(MustTabulate(trace, "um_kern_sum:base"), "deviceKernel", "HtoD (B)") == "16777216");
  CHECK(At(MustTabulate(trace, "cuda_gpu_kern_gb_sum"), "void scale<int, 3>(int*, unsigned long)",
           "BlockXYZ") == " 128    1    1");
  CHECK(MustTabulate(trace, "mem_unfreed").rows.empty());
  CHECK_LACKS(MustTabulate(trace, "cuda_api_sum"), "cuKernelGetName");
}

TEST_CASE("known.cu replayed through CUPTI 13") {
  CheckKnown(Replayed("known.callbacks.jsonl", 130001));
}
TEST_CASE("known.cu replayed through CUPTI 12.1") { CheckKnown(Replayed("known.jsonl", 18)); }

void CheckGraphs(const Trace& trace) {
  GPUPROF_CHECK(trace,
                Kernels("node").In("replay").Count() == 15 && Copies().In("replay").Count() == 5);
  GPUPROF_CHECK(trace, Kernels().In("capture").Count() == 0 && Kernels("by_driver").Count() == 2 &&
                           Kernels().Count() == 21);
  GPUPROF_CHECK(trace, Kernels("by_worker").During("replay").Count() == 4);
  CHECK(Outcome(trace, Kernels().In("replay").Count() == 15) == "inconclusive");
}

TEST_CASE("graphs.cu replayed through CUPTI 13: capture is neither work nor loss") {
  CheckGraphs(Replayed("graphs.callbacks.jsonl", 130001));
}
TEST_CASE("graphs.cu replayed through CUPTI 12.4: capture is neither work nor loss") {
  CheckGraphs(Replayed("graphs.jsonl", 22));
}

TEST_CASE("what one GPU cannot show: peer copies and all eight counters with their causes") {
  UseStandin();
  const Trace trace = Profile([] {
    standin::AllocateManaged(0x100000, 1 << 20);
    NameMemory(reinterpret_cast<void*>(0x100000), 1 << 20, "grid");
    standin::Copy(10, 777);
    for (std::uint32_t cause = 1; cause <= 5; ++cause)
      standin::UnifiedMemory(cause == 4 ? 2 : 1, 0x100000, std::uint64_t{4096} * cause, cause);
    standin::UnifiedMemory(3, 0x100000, 0x555555551234);
    standin::UnifiedMemory(4, 0x100000, 9);
    for (const int counter : {5, 6, 6, 7, 7, 7, 8})
      standin::UnifiedMemory(counter, 0x100000, 65536, 1);
  });
  GPUPROF_CHECK(trace, Copies(kPeerToPeer).Bytes() == 777);
  const Table table = MustTabulate(trace, "um_alloc_sum");
  for (const auto& [column, value] : {std::pair("HtoD (B)", "45056"),
                                      {"DtoH (B)", "16384"},
                                      {"DtoD (B)", "65536"},
                                      {"CPU Faults", "1"},
                                      {"GPU Faults", "9"},
                                      {"By Fault (B)", "8192"},
                                      {"By Driver Prefetch (B)", "12288"},
                                      {"By User Prefetch (B)", "69632"},
                                      {"By Eviction (B)", "16384"},
                                      {"By Access Counter (B)", "20480"},
                                      {"Thrashing", "1"},
                                      {"Throttling", "2"},
                                      {"Remote Maps", "3"}}) {
    CHECK(At(table, "grid", column) == value);
  }
}

}  // namespace
}  // namespace gpuprof::testing
