#include "lib/record/sources/facts/cuda_facts.h"

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "lib/format/shape.h"
#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

// Ids this far apart share a slot in any table of up to so many.
constexpr std::uint32_t kSameSlot = 1 << 24;

TEST_CASE("CallNotes: a note is found by its own id alone") {
  CallNotes notes;
  const std::uint32_t id = GENERATE(as<std::uint32_t>(), 0, 7, UINT32_MAX);
  CAPTURE(id);
  CHECK_FALSE(notes.Read(id).has_value());
  notes.Write(id, {nullptr, kNoWorkDue, UINT32_MAX, 3});
  const CallNote note = notes.Read(id).value();
  CHECK(note.kernel == nullptr);
  CHECK(note.flags == std::uint32_t{kNoWorkDue});
  CHECK(note.stream == UINT32_MAX);
  CHECK(note.context == 3);

  SECTION("until a later call takes its slot") {
    const KernelFacts kernel{"_Z4tinyv"};
    notes.Write(id + kSameSlot, {&kernel});
    CHECK(notes.Read(id + kSameSlot).value().kernel == &kernel);
  }
  SECTION("until all are cleared") { notes.Clear(); }
  CHECK_FALSE(notes.Read(id).has_value());
}

TEST_CASE("CallNotes: a note that is being overwritten is never read torn", "[concurrency]") {
  CallNotes notes;
  std::atomic<bool> done{false};
  std::atomic<std::uint32_t> written{0};
  int torn = 0;
  OnThreads(2, [&](int thread) {
    if (thread == 0) {
      // As with CUPTI, no id comes twice. Each slot is overwritten 255 times in a row.
      for (std::uint32_t turn = 0; turn < 500'000; ++turn) {
        const std::uint32_t id = turn * kSameSlot + turn / 256;
        notes.Write(id, {nullptr, 0, id});
        written.store(id, std::memory_order_relaxed);
      }
      done = true;
    }
    while (!done) {
      const std::uint32_t id = written;
      const std::optional<CallNote> note = notes.Read(id);
      if (note && note->stream != id) ++torn;
    }
  });
  CHECK(torn == 0);
}

GraphFacts GraphOf(std::vector<const KernelFacts*> kernels) {
  GraphFacts graph;
  graph.kernels = std::move(kernels);
  return graph;
}

TEST_CASE("GraphTable: equal graphs are kept once, and others are unknown") {
  const KernelFacts kernels[2] = {{"a"}, {"b"}};
  GraphTable graphs;
  graphs.Set(1, GraphOf({&kernels[1], &kernels[0], &kernels[1]}));
  REQUIRE(graphs.Find(1) != nullptr);
  CHECK(graphs.Find(1)->kernels == std::vector<const KernelFacts*>{&kernels[0], &kernels[1]});
  CHECK(graphs.Find(2) == nullptr);
  CHECK(graphs.Find(1'000'000) == nullptr);

  GraphFacts same = GraphOf({&kernels[0], &kernels[1]});
  SECTION("the same again") {
    graphs.Set(1'000'000, same);
    CHECK(graphs.Find(1'000'000) == graphs.Find(1));
  }
  SECTION("one that differs in a flag") {
    bool GraphFacts::*const flag = GENERATE(&GraphFacts::conditional, &GraphFacts::allocates,
                                            &GraphFacts::surely_works, &GraphFacts::names_suspect);
    same.*flag = true;
    graphs.Set(2, same);
    CHECK(graphs.Find(2)->*flag);
  }
  SECTION("an id past the table") {
    graphs.Set(UINT32_MAX, same);
    CHECK(graphs.Find(UINT32_MAX) == nullptr);
  }
  SECTION("after a Detach") {
    graphs.Clear();
    CHECK(graphs.Find(1) == nullptr);
  }
}

TEST_CASE("GraphTable: threads that begin a page together lose no graph", "[concurrency]") {
  constexpr std::uint32_t kPageApart = 1 << 14;
  constexpr std::uint32_t kLastId = 32 * kPageApart;
  constexpr int kThreads = 4;
  GraphTable graphs;
  OnThreads(kThreads, [&](int thread) {
    for (std::uint32_t id = thread; id < kLastId; id += kPageApart) graphs.Set(id, {});
  });
  int unknown = 0;
  for (int thread = 0; thread < kThreads; ++thread) {
    for (std::uint32_t id = thread; id < kLastId; id += kPageApart)
      unknown += graphs.Find(id) == nullptr ? 1 : 0;
  }
  CHECK(unknown == 0);
}

}  // namespace
}  // namespace gpuprof::impl
