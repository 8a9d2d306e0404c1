// One open window of the stream, and its books.
#pragma once

#include <gpuprof/status.h>

#include <array>
#include <cstdint>
#include <memory>

#include "lib/record/host/clock.h"
#include "lib/record/sink/trace_store.h"

namespace gpuprof::impl {

using SourceCounts = std::array<std::uint64_t, kSourceCount>;

// Stream's mutex guards it.
struct Window {
  std::shared_ptr<Output> output;
  WindowInfo info;
  ClockPair last_clock;
  SourceCounts unwritten{};  // records on their way to the output
  bool overlapped = false;   // by another window, at one of its marks
  bool changed = true;       // since `info` was last written
  Status status;             // the first failure

  void Add(const Gap& gap);
  // Notes a failure that left `sources` partial.
  void Fail(const Status& failure, Sources sources);
  // Books records as lost, each under its source.
  void Lose(const SourceCounts& records, const Status& reason);
  void CheckClock(const ClockPair& now);
};

}  // namespace gpuprof::impl
