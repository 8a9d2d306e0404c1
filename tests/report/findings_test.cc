#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::uint64_t kArrayAt = 0x200000;

std::string Kinds(const Synthetic& trace, const Filter& filter = {}) {
  std::string kinds;
  for (const Finding& finding : Summary(trace.Build(), filter).findings)
    kinds += finding.kind + " ";
  return kinds;
}

// Prefetched memory, pinned copies, long kernels, and a wait at the end of each long step.
Synthetic WellBehaved(std::uint32_t host_memory = 2) {
  Synthetic t;
  t.Allocate(kArrayAt, 2 << 20, 0);
  t.Label("data", kArrayAt, 2 << 20, 20);
  t.Um(impl::kUmToDevice, kArrayAt, 2 << 20, 100, 900, impl::kByUser);
  for (std::int64_t at = 1000 * kUs; at < 50000 * kUs; at += 1000 * kUs) {
    t.Copy(1, 1 << 20, at, at + 5 * kUs, at + 40 * kUs).shape.source_memory = host_memory;
    for (std::int64_t k = 0; k < 10; ++k)
      t.Kernel("layer", at + (k + 1) * 5 * kUs, at + (41 + 95 * k) * kUs, at + (135 + 95 * k) * kUs)
          .shape.grid_x = 1024;
    t.Call("cudaStreamSynchronize_v3020", at + 60 * kUs).row.end += 935 * kUs;
  }
  return t;
}

TEST_CASE("a well-behaved workload has no findings") { CHECK(Kinds(WellBehaved()).empty()); }

TEST_CASE("async copies from pageable memory are a finding") {
  CHECK(Kinds(WellBehaved(1)) == "pageable_async_copy ");
}

TEST_CASE("a call that makes many copies held the host only once") {
  Synthetic t;
  t.Copy(1, 1 << 20, 0, 100, 200).shape.source_memory = 1;
  t.entries.push_back(t.entries.back());
  const std::vector<Finding> findings = Summary(t.Build()).findings;
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].cost_ns == 10);
}

TEST_CASE("a finding claims no more idle time than there was") {
  Synthetic t;
  std::int64_t at = 1000 * kUs;
  for (int i = 0; i <= 30; ++i) {
    t.Kernel("fill", at - 5 * kUs, at, at + 1000 * kUs).shape.grid_x = 1024;
    t.Call("cudaDeviceSynchronize_v3020", at).row.end += 1002 * kUs;
    at += 1000 * kUs + (i % 3 == 2 ? 100 : 10000) * kUs;
  }
  REQUIRE(Kinds(t) == "sync_in_loop ");
  CHECK(Summary(t.Build()).findings[0].cost_ns == (20 * 10000 + 10 * 100) * kUs);
  // The host's own 10 ms remain: it gains only what it waited, or the gap if that is less.
  CHECK(Summary(t.Build()).findings[0].saving_ns == 20 * (1002 * kUs + 10) + 10 * (100 * kUs));
}

TEST_CASE("many small migrations name the allocation and the kernel") {
  Synthetic t = WellBehaved();
  for (std::int64_t i = 0; i < 32; ++i)
    t.Um(impl::kUmToDevice, kArrayAt + (static_cast<std::uint64_t>(i) << 16), 1 << 16,
         1050 * kUs + 100 * i, 1050 * kUs + 100 * i + 50);
  CHECK(Kinds(t) == "um_on_demand ");
  const Finding finding = Summary(t.Build()).findings[0];
  CHECK_HAS(finding.evidence, "\"data\" came to the GPU on demand: 2 MiB in 32 pieces");
  CHECK_HAS(finding.fix, "before kernel \"layer\"");
}

TEST_CASE("ping-pong counts round trips, and blames the host code that pulls the pages back") {
  Synthetic t = WellBehaved();
  t.process.symbols = {{0x111, "Fill", "", 0}, {0x222, "Peek", "/src/app.cu", 12}};
  for (std::int64_t i = 0; i < 9; ++i) t.Um(impl::kUmCpuFault, kArrayAt, 0x111, 30 + i, 30 + i);
  for (std::int64_t at = 1050 * kUs; at < 5000 * kUs; at += 1000 * kUs) {
    t.Um(impl::kUmToDevice, kArrayAt, 4096, at, at + 100);
    t.Um(impl::kUmCpuFault, kArrayAt, 0x222, at + 946 * kUs, at + 946 * kUs);
    t.Um(impl::kUmToHost, kArrayAt, 4096, at + 947 * kUs, at + 948 * kUs);
  }
  CHECK(Kinds(t) == "um_ping_pong ");
  CHECK_HAS(Summary(t.Build()).findings[0].evidence,
            "\"data\" made 4 round trips between kernel \"layer\" and \"Peek (app.cu:12)\"");
  REQUIRE(Kinds(t, Filter().Kernel("layer")) == "um_ping_pong ");
  CHECK_HAS(Summary(t.Build(), Filter().OnStream(7)).findings.at(0).evidence,
            "4 round trips between kernel \"layer\" and \"Peek (app.cu:12)\"");
  CHECK(Kinds(t, Filter().Kernel("other")).empty());
  CHECK(Kinds(t, Filter().Between(0us, 3500us)).empty());
}

TEST_CASE("under a kernel filter, a real ping-pong keeps every byte of its way back") {
  // examples/ping_pong.cu moves a 4 MiB array each way in each of 6 steps.
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/v1/ping_pong.gpuprof");
  const Table table = MustTabulate(trace, "um_ping_pong", Filter().Kernel("advance"));
  CHECK(At(table, "state", "Round Trips") == "6");
  CHECK(At(table, "state", "DtoH (B)") == std::to_string(6 * (4 << 20)));
}

TEST_CASE("a filter does not make a busy GPU look launch-bound") {
  Synthetic t;
  for (std::int64_t at = 0; at < 2000 * kUs; at += 10 * kUs) {
    t.Kernel("short", at, at + 3 * kUs, at + 4 * kUs);
    t.Kernel("long", at + kUs, at + 4 * kUs, at + 13 * kUs);
  }
  CHECK(Kinds(t, Filter().Kernel("short")).empty());
}

TEST_CASE("synchronization in a loop and launch-bound stretches are found, the costlier first") {
  Synthetic t;
  for (std::int64_t at = 0; at < 1000 * kUs; at += 5 * kUs)
    t.Kernel("short", at, at + 3 * kUs, at + 4 * kUs);
  CHECK(Kinds(t) == "launch_bound ");
  for (std::int64_t at = 2000 * kUs; at < 5000 * kUs; at += 20 * kUs) {
    t.Kernel("waited for", at, at + 5 * kUs, at + 7 * kUs);
    t.Call("cudaDeviceSynchronize_v3020", at + kUs).row.end += 9 * kUs;
  }
  CHECK(Kinds(t) == "sync_in_loop launch_bound ");
}

}  // namespace
}  // namespace gpuprof::testing
