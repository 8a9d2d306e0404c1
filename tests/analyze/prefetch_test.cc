// Whether a prefetch had ended by Stop.

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

void SyncStream(Synthetic& t, std::uint32_t stream, std::int64_t at,
                const char* call = "cudaStreamSynchronize_v3020", std::uint32_t result = 0) {
  Synthetic::Entry& entry = t.Call(call, at);
  entry.shape.result = result;
  const impl::Row row = entry.row;
  t.entries.push_back({impl::Kind::kSync, {}, row, ""});
  t.entries.back().shape.type = impl::kStreamSync;
  t.entries.back().shape.stream = stream;
}

std::string Migrated(const Synthetic& t) { return StateOf(t.Build(), Source::kUmHostToDevice); }

TEST_CASE("only its own stream, or the whole device, shows that a prefetch has ended") {
  Synthetic t;
  t.Kernel("before", 10, 30, 40).shape.stream = 13;
  t.Call("cudaMemPrefetchAsync_v12020", 100).shape.stream = 13;
  t.Um(impl::kUmToDevice, 0, 4096, 120, 130, impl::kByUser);
  t.Kernel("elsewhere", 200, 220, 230).shape.stream = 14;
  SyncStream(t, 14, 300);
  SyncStream(t, 13, 400, "cudaStreamQuery_v3020", 600);
  CHECK(Migrated(t) == "partial");
  SECTION("a wait") { SyncStream(t, 13, 500); }
  SECTION("a query") { SyncStream(t, 13, 500, "cudaStreamQuery_v3020"); }
  SECTION("later work") { t.Kernel("behind", 500, 520, 530).shape.stream = 13; }
  SECTION("an event") {
    t.Call("cudaEventRecord_v3020", 500).shape.stream = 13;
    t.Call("cudaEventSynchronize_v3020", 600);
  }
  SECTION("a stream that was joined to it") {
    t.Call("cudaStreamWaitEvent_v3020", 500);
    SyncStream(t, 14, 600);
  }
  CHECK(Migrated(t) == "complete");
}

TEST_CASE("a wait after Stop, or for one of two prefetches, is not enough") {
  Synthetic t;
  t.window.end_ns = Synthetic::kOrigin + 1000;
  t.Call("cudaMemPrefetchAsync_v12020", 100).shape.stream = 13;
  t.Call("cudaMemPrefetchAsync_v12020", 200).shape.stream = 14;
  SyncStream(t, 14, 300);
  SyncStream(t, 13, 2000);
  CHECK(Migrated(t) == "partial");
}

TEST_CASE("where its stream is unknown, the migrations must bear a wait out") {
  Synthetic t;
  t.Call("cudaMemPrefetchAsync_v12020", 100);
  t.Kernel("k", 200, 400, 410);
  CHECK(Migrated(t) == "partial");
  t.Um(impl::kUmToDevice, 0, 4096, 150, 300, impl::kByUser);
  CHECK(Migrated(t) == "complete");
  t.Um(impl::kUmToDevice, 4096, 4096, 310, 500, impl::kByUser);
  CHECK(Migrated(t) == "partial");
}

}  // namespace
}  // namespace gpuprof::testing
