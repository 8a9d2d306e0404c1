#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::uint32_t kUnknown = 0, kPageable = 1, kPinned = 2, kDevice = 3, kManaged = 5;
constexpr std::uint32_t kUp = 1, kDown = 2, kOnDevice = 8, kOnHost = 9, kPeer = 10;

// Whether the trace's one call of interest waits: "yes", "no" or "maybe".
std::string Waits(const Synthetic& t) {
  const Trace trace = t.Build();
  if (Check(trace, Syncs().Count() == 0).passed()) return "no";
  if (Check(trace, Syncs().Count() == 1).passed()) return "yes";
  return Check(trace, Syncs().Count() <= 1).passed() ? "maybe" : "neither";
}

std::string CopyWaits(const char* call, std::uint32_t type, std::uint32_t from, std::uint32_t to,
                      std::int64_t start = 105) {
  Synthetic t;
  impl::Shape& shape = t.Copy(type, 4096, 100, start, start + 100, call).shape;
  shape.source_memory = from;
  shape.target_memory = to;
  return Waits(t);
}

// These follow "API synchronization behavior" in the CUDA runtime's reference.
TEST_CASE("which copies make the host wait") {
  CHECK(CopyWaits("cudaMemcpy_v3020", kUp, kPinned, kDevice) == "yes");
  CHECK(CopyWaits("cuMemcpyDtoH_v2", kDown, kDevice, kPageable) == "yes");
  CHECK(CopyWaits("cudaMemcpy_v3020", kOnDevice, kDevice, kDevice) == "no");
  CHECK(CopyWaits("cudaMemcpyPeer_v4000", kPeer, kDevice, kDevice) == "no");
  CHECK(CopyWaits("cudaMemcpy_v3020", kOnDevice, kManaged, kDevice) == "yes");
  CHECK(CopyWaits("cudaMemcpyAsync_v3020", kDown, kDevice, kPinned) == "no");
  CHECK(CopyWaits("cudaMemcpyAsync_v3020", kDown, kDevice, kPageable) == "yes");
  CHECK(CopyWaits("cudaMemcpy2DAsync_ptsz_v7000", kUp, kPageable, kDevice) == "yes");
  CHECK(CopyWaits("cudaMemcpyAsync_v3020", kOnHost, kPinned, kPinned) == "yes");
  CHECK(CopyWaits("cudaMemcpyAsync_v3020", kUp, kUnknown, kDevice) == "maybe");
  CHECK(CopyWaits("cudaGraphLaunch_v10000", kDown, kDevice, kPageable) == "no");
  // It returned 50 ms before the GPU began the copy.
  CHECK(CopyWaits("cudaMemcpyAsync_v3020", kUp, kPageable, kDevice, 50000000) == "maybe");
}

TEST_CASE("a blocking memset waits if the host can read the memory") {
  const auto waits = [](const char* call, std::uint32_t memory) {
    Synthetic t;
    Synthetic::Entry& memset = t.Copy(0, 4096, 100, 105, 200, call);
    memset.kind = impl::Kind::kMemset;
    memset.shape.target_memory = memory;
    return Waits(t);
  };
  CHECK(waits("cudaMemset_v3020", kPinned) == "yes");
  CHECK(waits("cuMemsetD32_v2", kManaged) == "yes");
  CHECK(waits("cudaMemset_v3020", kDevice) == "no");
  CHECK(waits("cudaMemsetAsync_v3020", kPinned) == "no");
}

TEST_CASE("a free waits if it released something, unless that goes back to a pool") {
  const auto waits = [](const char* allocate, const char* free) {
    Synthetic t;
    t.Allocate(0x10000, 4096, 100);
    t.Free(0x10000, 200);
    t.entries[0].name = allocate;
    t.entries[2].name = free;
    return Waits(t);
  };
  for (const char* free : {"cudaFree_v3020", "cudaFreeHost_v3020", "cudaFreeArray_v3020",
                           "cuMemFree_v2", "cuMemFreeHost", "cudaHostUnregister_v4000"})
    CHECK(waits("cudaMalloc_v3020", free) == "yes");
  CHECK(waits("cudaMalloc_v3020", "cudaFreeAsync_v11020") == "no");
  CHECK(waits("cudaMallocAsync_v11020", "cudaFree_v3020") == "no");
}

TEST_CASE("a call without a record waits only perhaps, unless its absence tells") {
  Synthetic t;
  std::string expected = "no";
  SECTION("cudaFree(nullptr)") { t.Call("cudaFree_v3020", 100); }
  SECTION("cudaFree without allocation records") {
    t.Call("cudaFree_v3020", 100);
    t.window.sources &= ~impl::Bit(Source::kAllocations);
    expected = "maybe";
  }
  SECTION("a copy that was refused") { t.Call("cudaMemcpy_v3020", 100).shape.result = 1; }
  SECTION("a copy that was captured") {
    t.Call("cudaStreamBeginCapture_v10000", 50);
    t.Call("cudaMemcpyAsync_v3020", 100);
    t.Call("cudaStreamEndCapture_v10000", 150);
  }
  SECTION("any other copy") {
    t.Call("cudaMemcpyAsync_v3020", 100);
    expected = "maybe";
  }
  CHECK(Waits(t) == expected);
}

TEST_CASE("polling is not counted, and is noted") {
  Synthetic t;
  t.Range("step", 0, 500);
  t.Range("quiet", 600, 900);
  for (const int at : {100, 200}) t.Call("cudaStreamQuery_v3020", at).shape.result = 600;
  t.Call("cudaEventQuery_v3020", 700);
  const Verdict polled = Check(t.Build(), Syncs().Each("step").Count() == 0);
  CHECK(polled.passed());
  CHECK_HAS(polled, "polled: 2 queries");
  CHECK_LACKS(Check(t.Build(), Syncs().In("quiet").Count() == 0), "polled");
}

}  // namespace
}  // namespace gpuprof::testing
