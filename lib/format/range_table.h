// Pairs the beginnings and ends of ranges, and writes them as rows.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lib/format/chunk_builder.h"

namespace gpuprof::impl {

struct RangeStart {
  std::uint64_t id = 0;
  std::int64_t time_ns = 0;
  std::uint32_t thread = 0;
  std::uint32_t type = kPushPop;
  std::uint32_t flags = 0;
  std::int64_t number = 0;
  std::uint64_t parent = 0;
  std::string_view domain;
  std::string_view name;
};

// Not thread-safe.
class RangeTable {
 public:
  explicit RangeTable(ChunkBuilder& chunks) : chunks_(chunks) {}

  // An end may come before its beginning, as each thread's events arrive in their own time.
  void Begin(const RangeStart& start);
  void End(std::uint64_t id, std::int64_t time_ns, std::uint32_t thread);
  // For a caller that has both at hand.
  void Write(const RangeStart& start, std::int64_t end_ns, std::uint32_t extra_flags = 0);
  // Writes work that a range declared. `type` is a DeclaredType.
  void Declare(std::uint64_t id, std::int64_t time_ns, std::uint32_t type, std::uint64_t amount);
  // Writes the ranges that are still open, as such.
  void WriteOpen(std::int64_t now_ns);

  // From here on, `watcher` hears of each range that has ended after more than `limit_ns`.
  using Watcher = std::function<void(const RangeStart& start, std::int64_t end_ns)>;
  void WatchLongRanges(std::int64_t limit_ns, Watcher watcher) {
    long_range_ns_ = limit_ns;
    long_range_watcher_ = std::move(watcher);
  }

  // Whether a range has begun since WriteOpen.
  [[nodiscard]] bool changed() const { return changed_; }
  // How many were left out, since the last call, because too many were open at once.
  std::uint64_t TakeLost();

 private:
  struct Open {
    RangeStart start;  // without its text
    std::string domain;
    std::string name;
  };
  struct EarlyEnd {
    std::int64_t time_ns;
    std::uint32_t thread;
  };
  static RangeStart WithText(const Open& open);

  ChunkBuilder& chunks_;
  std::unordered_map<std::uint64_t, Open> open_;
  std::unordered_map<std::uint64_t, EarlyEnd> early_ends_;
  std::uint64_t lost_ = 0;
  bool changed_ = false;
  std::int64_t long_range_ns_ = INT64_MAX;
  Watcher long_range_watcher_;
};

Gap TooManyOpenRanges(std::uint64_t lost);

}  // namespace gpuprof::impl
