#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using impl::kUmToDevice;
using impl::kUmToHost;

constexpr std::uint64_t kPages = 0x7F0000000000;

// One page of 16 goes to the GPU at 2 ms, and again at 8 ms.
Synthetic TwiceToDevice(bool allocated = true) {
  Synthetic t;
  if (allocated) t.Allocate(kPages, 65536, 1 * kMs);
  t.Um(kUmToDevice, kPages, 65536, 2 * kMs, 2 * kMs + 10);
  t.Um(kUmToDevice, kPages + 8192, 4096, 8 * kMs, 8 * kMs + 10);
  return t;
}

bool ShowsLoss(const Synthetic& t) {
  return CoverageOf(t.Build()).Of(Source::kUmDeviceToHost).reason.find("same way twice") !=
         std::string::npos;
}

TEST_CASE("a page that moves the same way twice running shows that events were lost") {
  const Trace trace = TwiceToDevice(GENERATE(true, false)).Build();
  CHECK(Outcome(trace, Migrations(kDeviceToHost).Bytes() == 0) == "inconclusive");
  CHECK(Outcome(trace, CpuPageFaults().Count() == 0) == "inconclusive");
  GPUPROF_CHECK(trace, Migrations(kHostToDevice).Bytes() >= 68_KiB && Kernels().Count() == 0);
  CHECK_HAS(CoverageOf(trace).Of(Source::kUmDeviceToHost), "4 KiB of pages moved the same way");
}

TEST_CASE("a page may move the same way twice without any loss") {
  Synthetic t = TwiceToDevice();
  SECTION("it came back") { t.Um(kUmToHost, kPages, 16384, 5 * kMs, 5 * kMs + 10); }
  SECTION("its address was allocated anew") {
    t.Free(kPages, 4 * kMs);
    t.Allocate(kPages, 65536, 5 * kMs);
  }
  SECTION("it went to another GPU") { t.entries.back().shape.device = 1; }
  SECTION("the way back was not recorded") {
    t.window.sources &= ~impl::Bit(Source::kUmDeviceToHost);
  }
  SECTION("a copy overwrote it") {
    t.Copy(1, 65536, 4 * kMs, 5 * kMs, 6 * kMs).shape.target_memory = 5;
  }
  SECTION("advice changed where it lives") { t.Call("cudaMemAdvise_v12020", 5 * kMs); }
  CHECK_FALSE(ShowsLoss(t));
  CHECK(StateOf(t.Build(), Source::kUmHostToDevice) == "complete");
}

TEST_CASE("a write explains a second copy only of memory that may be read-mostly") {
  const auto with_write = [](Synthetic t, std::uint64_t address) {
    t.Um(impl::kUmCpuFault, address, 0x400000, 5 * kMs, 5 * kMs);
    return t;
  };
  Synthetic advised = TwiceToDevice();
  advised.Call("cudaMemAdvise_v12020", 1 * kMs + 100);
  CHECK_FALSE(ShowsLoss(with_write(advised, kPages)));
  CHECK(ShowsLoss(with_write(advised, kPages + (4 << 20))));
  // Memory from before Start may have been given any advice.
  CHECK_FALSE(ShowsLoss(with_write(TwiceToDevice(false), kPages)));
  CHECK(ShowsLoss(with_write(TwiceToDevice(), kPages)));
}

TEST_CASE("real traces of read-mostly, thrashing and static memory are complete") {
  const std::string name = GENERATE("advice_readmostly", "um_flag", "um_static");
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/memory/" + name + ".gpuprof");
  CHECK(StateOf(trace, Source::kUmDeviceToHost) == "complete");
}

}  // namespace
}  // namespace gpuprof::testing
