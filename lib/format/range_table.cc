#include "lib/format/range_table.h"

#include <algorithm>
#include <utility>

namespace gpuprof::impl {
namespace {
constexpr std::size_t kMaxOpen = 1 << 16;
}

Gap TooManyOpenRanges(std::uint64_t lost) {
  return {kRangeSources | Bit(Source::kAttribution), CoverageState::kPartial,
          "Ranges were left out because more than 65,536 were open at once.",
          "End each range that is started.", lost};
}

RangeStart RangeTable::WithText(const Open& open) {
  RangeStart start = open.start;
  start.domain = open.domain;
  start.name = open.name;
  return start;
}

void RangeTable::Write(const RangeStart& start, std::int64_t end_ns, std::uint32_t extra_flags) {
  Shape shape;
  shape.name = chunks_.Name(start.name);
  shape.domain = chunks_.Name(start.domain);
  shape.type = start.type;
  shape.flags = start.flags | extra_flags;
  shape.thread = start.thread;
  chunks_.Add(
      Kind::kRange, shape,
      {start.time_ns, end_ns, start.id, start.parent, static_cast<std::uint64_t>(start.number)});
  if (end_ns - start.time_ns > long_range_ns_ && (shape.flags & kRangeOpen) == 0)
    long_range_watcher_(start, end_ns);
}

void RangeTable::Begin(const RangeStart& start) {
  if (start.type == kMark) return Write(start, start.time_ns);
  if (open_.size() >= kMaxOpen) {
    ++lost_;
    return;
  }
  open_[start.id] = {start, std::string(start.domain), std::string(start.name)};
  changed_ = true;
  if (auto early = early_ends_.extract(start.id))
    End(start.id, early.mapped().time_ns, early.mapped().thread);
}

void RangeTable::End(std::uint64_t id, std::int64_t time_ns, std::uint32_t thread) {
  if (auto open = open_.extract(id)) {
    const bool elsewhere = open.mapped().start.thread != thread;
    return Write(WithText(open.mapped()), time_ns, elsewhere ? kRangeCrossThread : 0U);
  }
  // Most of these never find a beginning: it came before recording did.
  if (early_ends_.size() >= kMaxOpen) early_ends_.clear();
  early_ends_[id] = {time_ns, thread};
}

void RangeTable::Declare(std::uint64_t id, std::int64_t time_ns, std::uint32_t type,
                         std::uint64_t amount) {
  Shape shape;
  shape.type = type;
  chunks_.Add(Kind::kDeclaredWork, shape, {time_ns, time_ns, 0, id, amount});
}

void RangeTable::WriteOpen(std::int64_t now_ns) {
  for (const auto& [id, open] : open_)
    Write(WithText(open), std::max(now_ns, open.start.time_ns), kRangeOpen);
  changed_ = false;
}

std::uint64_t RangeTable::TakeLost() { return std::exchange(lost_, 0); }

}  // namespace gpuprof::impl
