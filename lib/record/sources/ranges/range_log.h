// The threads' logs of ranges that begin and end.
#pragma once

#include <cstdint>
#include <string_view>

#include "lib/format/range_table.h"
#include "lib/record/host/clock.h"
#include "lib/record/host/thread_logs.h"

namespace gpuprof::impl {

struct RangeSpec {
  std::string_view name;
  std::string_view domain;
  std::uint32_t type = kPushPop;
  std::uint32_t flags = 0;
  std::int64_t number = 0;
  std::uint64_t parent = 0;
};

// Begin, End and Declare are thread-safe, and take no lock.
class RangeLog {
 public:
  static constexpr int kIdBits = 60;

  explicit RangeLog(const Clock& clock) : clock_(clock) {}

  // Returns the range's id, or 0 if the logs are full.
  std::uint64_t Begin(const RangeSpec& range) noexcept;
  void End(std::uint64_t id) noexcept;
  // `type` is a DeclaredType.
  void Declare(std::uint64_t id, std::uint32_t type, std::uint64_t amount) noexcept;

  // Moves the events up to the converter's latest Instant into `table`. For one thread at a time.
  void Drain(const TickConverter& ticks, ThreadNames& names, RangeTable& table);

  LogBudget& budget() { return logs_.budget(); }
  void ResetAfterFork() { logs_.ResetAfterFork(); }

 private:
  struct Counter {
    std::uint64_t ranges = 0;
  };

  const Clock& clock_;
  ThreadLogs<Counter> logs_;
};

}  // namespace gpuprof::impl
