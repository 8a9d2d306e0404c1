// Exact statistics of durations or sizes, at four bytes a value.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/analyze/events.h"

namespace gpuprof::impl {

struct Statistics {
  std::int64_t total = 0, min = 0, max = 0;
  double mean = 0, median = 0;
  double deviation = 0;  // of a sample, over n - 1; 0 for one value
};

// The results do not depend on the order of the values.
class Samples {
 public:
  // `value` is not negative.
  void Add(std::int64_t value) {
    if (value <= UINT32_MAX) {
      *small_.Extend(1) = static_cast<std::uint32_t>(value);
    } else {
      large_.push_back(value);
    }
  }
  // Counts the event, and takes its duration if it has one.
  void AddDuration(const Event& event) {
    if (event.timed()) return Add(event.duration());
    AddUnknown();
  }
  void AddUnknown(std::int64_t count = 1) { valueless_ += count; }
  // `count` values of which only the total is known, as equal shares of it.
  void AddShares(std::int64_t total, std::int64_t count);

  // Keeps each distinct value so far once, with how often it came. Those are few, since n distinct
  // durations take at least n * n / 2 nanoseconds.
  void Compact();

  [[nodiscard]] std::int64_t count() const {
    return static_cast<std::int64_t>(small_.size() + large_.size() + repeats_) + valueless_;
  }
  // Nothing if there are no values. Reorders them.
  std::optional<Statistics> Summarize();

 private:
  std::int64_t Nth(std::size_t n);
  double MedianWithRuns(std::size_t n);

  Array<std::uint32_t> small_;
  std::vector<std::int64_t> large_;
  absl::flat_hash_map<std::int64_t, std::size_t> runs_;  // how often each value comes
  std::size_t repeats_ = 0;                              // how many values the runs hold
  std::int64_t valueless_ = 0;
};

}  // namespace gpuprof::impl
