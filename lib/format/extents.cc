#include "lib/format/extents.h"

#include <algorithm>
#include <map>
#include <utility>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// The summarizer takes a later time as unknown.
constexpr std::int64_t kFirstUnusableTime = (std::int64_t{1} << 62) - 1;

std::uint32_t MarksOf(Kind kind, const Shape& shape, std::string_view name) {
  if (kind == Kind::kRange) return (shape.flags & kRangeOpen) != 0 ? Extent::kOpen : 0U;
  if (kind != Kind::kCall) return 0;
  if (Contains(name, "Launch")) return Extent::kMayLaunch;
  return Contains(name, "BeginCapture") || Contains(name, "EndCapture") ? Extent::kMayCapture : 0U;
}

void Widen(Extent& extent, std::int64_t start, std::int64_t end, std::uint64_t id) {
  ++extent.rows;
  extent.first_ns = std::min(extent.first_ns, start);
  extent.last_ns = std::max(extent.last_ns, end);
  // Less 1, an id of 0 is the largest, and so never the first beside another.
  extent.first_id = std::min(extent.first_id - 1, id - 1) + 1;
  extent.last_id = std::max(extent.last_id, id);
}

}  // namespace

void AddExtents(const RowColumns& rows, const std::vector<Shape>& shapes,
                const std::vector<std::string_view>& names, std::vector<Extent>& extents) {
  const bool by_thread = rows.kind == Kind::kCall || rows.kind == Kind::kRange;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Extent> found;  // by marks and thread
  const auto extent_of = [&](const Shape& shape, std::uint32_t more_marks) {
    const std::uint32_t marks = MarksOf(rows.kind, shape, names[shape.name]) | more_marks;
    const std::uint32_t thread = by_thread ? shape.thread : 0;
    const Extent empty{static_cast<std::uint32_t>(rows.kind), marks, thread};
    return &found.try_emplace({marks, thread}, empty).first->second;
  };
  std::vector<Extent*> by_shape(shapes.size());
  const std::uint64_t id_bits = rows.kind == Kind::kRange ? UINT64_MAX : UINT32_MAX;
  rows.ForEach<false>([&](std::uint32_t shape, const Row& row) {
    if (row.start <= 0 || row.start >= kFirstUnusableTime)
      return Widen(*extent_of(shapes[shape], Extent::kUnplaced), 0, 0, row.id & id_bits);
    Extent*& extent = by_shape[shape];
    if (extent == nullptr) extent = extent_of(shapes[shape], 0);
    const bool ends = row.end >= row.start && row.end < kFirstUnusableTime;
    Widen(*extent, row.start, ends ? row.end : row.start, row.id & id_bits);
  });
  for (const auto& [key, extent] : found) extents.push_back(extent);
}

std::uint64_t ChecksumOf(std::uint64_t stream, std::uint64_t sequence,
                         const std::vector<Extent>& extents) {
  std::uint64_t sum = 0xCBF29CE484222325;
  const auto add = [&](auto... numbers) {
    ((sum = (sum ^ static_cast<std::uint64_t>(numbers)) * 0x100000001B3), ...);
  };
  add(stream, sequence);
  for (const Extent& extent : extents) std::apply(add, extent.Fields());
  return sum;
}

}  // namespace gpuprof::impl
