// Each thread's log of range events. A thread appends without a lock, and one reader drains them
// all.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lib/format/range_table.h"
#include "lib/record/host/clock.h"

namespace gpuprof::impl {

struct RangeSpec {
  std::string_view name;
  std::string_view domain;
  std::uint32_t type = kPushPop;
  std::uint32_t flags = 0;
  std::int64_t number = 0;
  std::uint64_t parent = 0;
};

// Returns the range's id, which is below 2^60; or 0 if the logs are full.
std::uint64_t LogRangeBegin(const RangeSpec& range) noexcept;
void LogRangeEnd(std::uint64_t id) noexcept;

// `wake` is called, on the thread that logs, when it is time to drain.
void SetRangeLogWaker(void (*wake)());

struct RangeLogNews {
  std::uint64_t lost = 0;
  std::vector<ThreadInfo> threads;  // that have begun to log
};

// Moves the events up to `until_ticks` into `table`. For one thread at a time.
RangeLogNews DrainRangeLogs(std::int64_t until_ticks, const TickConverter& clock,
                            RangeTable& table);

}  // namespace gpuprof::impl
