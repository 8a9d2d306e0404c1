// Chooses which of a thread's launches get a stack.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gpuprof::impl {

// For each key, it takes the first few, and then ever fewer. The steps are random, so that two
// lines that take turns in a loop are both seen. Not thread-safe.
class SiteSampler {
 public:
  static constexpr std::uint16_t kAlwaysTaken = 16;
  static constexpr std::uint16_t kLongestStep = 2048;

  // A new `round` begins afresh.
  bool Takes(std::uint64_t key, std::uint32_t round) {
    if (round != round_) Restart(round);
    Entry& entry = EntryOf(key);
    if (entry.to_skip == 0) return Take(entry);
    --entry.to_skip;
    return false;
  }

 private:
  static constexpr int kIndexBits = 11;
  static constexpr std::size_t kProbes = 8;

  struct Entry {
    std::uint32_t tag = 0;   // 0 if it is free
    std::uint16_t seen = 0;  // up to kLongestStep
    std::uint16_t to_skip = 0;
  };

  Entry& EntryOf(std::uint64_t key) {
    const std::uint64_t hash = (key ^ key >> 29) * 0x9E3779B97F4A7C15;
    const auto tag = static_cast<std::uint32_t>(hash >> 16) | 1;
    Entry* entry = &entries_[hash >> (64 - kIndexBits)];
    // Keys that find no room share the last entry that they tried.
    for (const Entry* last = entry + kProbes - 1; entry != last; ++entry) {
      if (entry->tag == 0) entry->tag = tag;
      if (entry->tag == tag) break;
    }
    return *entry;
  }
  void Restart(std::uint32_t round);
  bool Take(Entry& entry);

  std::uint32_t round_ = 0;  // none
  std::uint32_t random_ = 1;
  std::vector<Entry> entries_;
};

}  // namespace gpuprof::impl
