// The ranges that one call of a function opens, in order, and which of them can be counted
// together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/record/sources/facts/cuda_facts.h"
#include "lib/record/sources/ranges/range_watcher.h"

namespace gpuprof::impl {

// Each takes about 1 MiB of the GPU's memory.
inline constexpr std::size_t kRangesInOneRound = 64;
// Each calls the function once for every pass.
inline constexpr std::size_t kMostRounds = 16;

// It watches the first call.
class RangeScript final : public RangeWatcher {
 public:
  struct Entry {
    std::string name;
    std::uint64_t id = 0;  // in the trace
    // Its edges' places among those of all the entries.
    std::size_t begin = 0;
    std::optional<std::size_t> end{};
    bool in_capture = false;  // at one of its edges

    [[nodiscard]] bool countable() const { return end && !in_capture; }
  };
  using Round = std::vector<std::size_t>;  // entries, in order

  explicit RangeScript(const CudaFacts& facts) : facts_(facts) {}

  void OnBegin(std::string_view name, std::uint64_t id) override;
  void OnEnd(std::uint64_t id) override;

  // Only the first few thousand.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] std::size_t ranges() const { return ranges_; }
  // How many of the ranges could be counted, were there room for all.
  [[nodiscard]] std::size_t Countable() const;
  // The counters follow one range at a time, so ranges that nest or cross go in different rounds.
  // A range that never ended, has an edge in a capture, or finds no room is in none.
  [[nodiscard]] std::vector<Round> Rounds() const;

 private:
  const CudaFacts& facts_;
  std::vector<Entry> entries_;
  std::unordered_map<std::uint64_t, std::size_t> open_;  // entries, by id
  std::size_t ranges_ = 0;
  std::size_t edges_ = 0;
};

}  // namespace gpuprof::impl
