// A window is a span of time in which a Session records. This is its books: which sources were
// claimed and confirmed, and what is known to be missing.
#pragma once

#include <gpuprof/status.h>

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "lib/record/host/clock.h"
#include "lib/record/sink/trace_store.h"
#include "lib/record/sources/producer.h"

namespace gpuprof::impl {

using SourceCounts = std::array<std::uint64_t, kSourceCount>;

// Once it has been given to the ChunkWriter, that one's lock guards it.
struct Window {
  // It only moves forward.
  enum class Phase {
    kOpening,   // it gets records, while the producers are enabled
    kOpen,      // it has a begin
    kSettling,  // it has an end, and waits for the work that was launched before that
    kSettled,   // the producers are done with it, and its last chunks are being written
    kClosed,
  };

  Window(std::shared_ptr<TraceStore> its_store, Settings its_settings)
      : store(std::move(its_store)), settings(std::move(its_settings)) {}

  void AdvanceTo(Phase next);
  // Whether producers are recording for it.
  [[nodiscard]] bool live() const { return phase < Phase::kSettled; }

  void Accept(const Claim& claim);
  void Accept(const Settlement& settlement);
  void Add(const Gap& gap);
  // For loss that concerns nothing later than `time_ns`.
  void AddUntil(const Gap& gap, std::int64_t time_ns);
  // Notes a failure that left `sources` partial.
  void Fail(const Status& failure, Sources sources);
  // Books the records of a chunk as lost, each under its source.
  void Lose(const SourceCounts& records, const Status& reason, std::int64_t latest_ns);
  void CheckClock(const Instant& now);
  // Has a flight recorder forget what it need not keep.
  void Evict(std::int64_t now_ns, std::int64_t work_expected_since_ns);

  // As it is written. Once it is closed, what was claimed and not confirmed is partial.
  [[nodiscard]] WindowInfo Describe() const;

  std::shared_ptr<TraceStore> store;
  Settings settings;
  std::optional<Instant> begins_at;  // if that is earlier than its opening
  Phase phase = Phase::kOpening;
  WindowInfo info;
  Sources confirmed = 0;
  Status status;               // the first failure
  std::int64_t opened_ns = 0;  // a flight recorder's first begin, once that has moved on
  std::int64_t evict_as_of_ns = INT64_MAX;  // the edge that it is being settled for, if any
  Instant last_clock;
  SourceCounts unwritten{};  // records on their way to the store
  bool overlapped = false;   // by another window, at its begin or its end
  bool changed = true;       // since it was last written
  bool written = false;      // as closed
  bool lost_chunks = false;

  std::optional<Gap> gap_if_cut_short;

  struct DatedGap {
    Gap gap;
    std::int64_t until_ns = 0;
  };
  std::deque<DatedGap> dated_gaps;  // a flight recorder's, which it lets go in time
};

// Changes the copy of a window that becomes a snapshot, once that has its end.
using AmendWindow = std::function<void(Window& copy)>;

}  // namespace gpuprof::impl
