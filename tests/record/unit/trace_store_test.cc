#include "lib/record/sink/trace_store.h"

#include <cstdint>

#include "tests/record/unit/stores.h"
#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kNoWorkExpected = INT64_MAX;

TEST_CASE("TraceStore: it has room up to its cap, and a flight recorder always has") {
  const auto store = MakeStore(2);
  AddChunk(*store, 1, 100);
  CHECK(store->HasRoomFor(kChunkBytes));
  CHECK_FALSE(store->HasRoomFor(kChunkBytes + 1));
  CHECK_FALSE(store->KeepsNothing());
  CHECK(MakeStore(2, 1000)->HasRoomFor(3 * kChunkBytes));
}

TEST_CASE("TraceStore: a flight recorder keeps the chunks of its time") {
  const auto store = MakeStore(100, 500);
  AddChunk(*store, 1, 100);
  AddChunk(*store, 2, 499);
  AddChunk(*store, 3, 500);

  SECTION("and lets the older ones go") {
    const TraceStore::Kept kept = store->Evict(1000, kNoWorkExpected);
    CHECK(kept.first_chunk == 3);
    CHECK(kept.rows == kChunkRows);
    CHECK(kept.begin_ns == 500);
    CHECK(store->Segments().size() == 1);
  }
  SECTION("and those since the launch of work in it") {
    AddChunk(*store, 4, 900, 300);
    const TraceStore::Kept kept = store->Evict(1000, kNoWorkExpected);
    CHECK(kept.first_chunk == 2);
    CHECK(kept.begin_ns == 500);
    CHECK(kept.whole_from_ns == 101);
  }
  SECTION("and those since the launch of work that is yet to arrive") {
    CHECK(store->Evict(1000, 300).first_chunk == 2);
  }
  CHECK_FALSE(store->KeepsNothing());
}

TEST_CASE("TraceStore: over its cap, chunks go by their times and the begin moves past them") {
  const auto store = MakeStore(2, 1000);
  AddChunk(*store, 1, 900);
  AddChunk(*store, 2, 600);
  AddChunk(*store, 3, 800);
  const TraceStore::Kept kept = store->Evict(1100, 0);
  CHECK(kept.first_chunk == 1);
  CHECK(kept.rows == 2 * kChunkRows);
  CHECK(kept.begin_ns == 601);
}

TEST_CASE("TraceStore: losing the latest work counts only if it was wanted") {
  const auto store = MakeStore(1, 500);
  AddChunk(*store, 1, 800, 700);
  AddChunk(*store, 2, 900);
  store->Evict(1000, kNoWorkExpected);
  CHECK(store->KeepsNothing());
  store->Evict(2000, kNoWorkExpected);
  CHECK_FALSE(store->KeepsNothing());
}

}  // namespace
}  // namespace gpuprof::impl
