// Records as the summarizer holds them: small structs in flat arrays, with the rest in shared
// shapes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "lib/analyze/array.h"

namespace gpuprof::impl {

inline constexpr std::uint32_t kNone = UINT32_MAX;
// Later times count as unknown, so that two can be added. Longer durations and larger sizes too, so
// that thousands can be.
inline constexpr std::int64_t kEndOfTime = (std::int64_t{1} << 62) - 1;
inline constexpr std::int64_t kMaxAmount = std::int64_t{1} << 52;

struct Event {
  std::int64_t start;  // 0 if unknown
  std::int64_t end;    // before `start` if either is unknown
  std::uint32_t correlation;
  std::uint32_t shape;

  [[nodiscard]] bool timed() const { return end >= start; }
  [[nodiscard]] std::int64_t duration() const { return timed() ? end - start : 0; }
  [[nodiscard]] std::int64_t midpoint() const { return start + duration() / 2; }
};

struct MemoryEvent : Event {
  std::uint64_t address;
  std::uint64_t value;

  // `value` as a size or a count.
  [[nodiscard]] std::int64_t amount() const {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(value, kMaxAmount));
  }
};

struct RangeEvent : Event {
  std::uint64_t id;
  std::uint64_t parent_id;  // of a range on another thread
  std::int64_t number;
  bool cut;          // it reaches past an edge of the recording, and is shortened to it
  bool end_unknown;  // its pop is missing, and `end` is only the latest that it can have been
};

// A total that stops at the largest value instead of wrapping.
inline void AddTo(std::int64_t& total, std::int64_t amount) {
  if (__builtin_add_overflow(total, amount, &total)) total = INT64_MAX;
}

}  // namespace gpuprof::impl
