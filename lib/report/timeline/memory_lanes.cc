#include "lib/report/timeline/memory_lanes.h"

#include <algorithm>
#include <array>

#include "lib/analyze/shape_names.h"

namespace gpuprof::impl {
namespace {

// The lanes of one direction. What overlaps in all of them joins the last.
class StackedLanes {
 public:
  void Add(const Canvas& canvas, const Event& event, std::size_t symbol) {
    const auto free = std::find_if(ends_.begin(), ends_.end(),
                                   [&](std::int64_t end) { return end <= event.start; });
    const auto level = std::min(static_cast<std::size_t>(free - ends_.begin()), kMaxLevels - 1);
    if (level == lanes_.size()) {
      lanes_.emplace_back(canvas, kMemorySymbols);
      ends_.push_back(0);
    }
    lanes_[level].Add(event, symbol);
    ends_[level] = std::max(ends_[level], event.end);
  }

  void AppendRows(const char* label, std::vector<LabelledRow>& rows) const {
    for (const Lane& lane : lanes_)
      rows.push_back({&lane == lanes_.data() ? label : "  at once", lane.Cells()});
  }

  [[nodiscard]] bool overlaps() const { return lanes_.size() > 1; }

 private:
  static constexpr std::size_t kMaxLevels = 4;

  std::vector<Lane> lanes_;
  std::vector<std::int64_t> ends_;
};

}  // namespace

std::size_t MemorySymbol(Kind kind, const Shape& shape) {
  if (kind == Kind::kMemset) return 3;
  const Direction direction = DirectionOf(kind, shape);
  if (direction == Direction::kHostToDevice) return 0;
  return direction == Direction::kDeviceToHost ? 1 : 2;
}

std::vector<LabelledRow> CopyRows(const Selection& selection, const Process& process,
                                  const Canvas& canvas) {
  constexpr std::array<const char*, kMemorySymbols.size()> kLabels = {
      "copies to GPU", "copies to host", "other copies", "memsets"};
  StackedLanes together;
  std::array<StackedLanes, kMemorySymbols.size()> apart;
  selection.ForEachWork(process, [&](Kind kind, const Event& event) {
    if (kind == Kind::kKernel || !canvas.Shows(event)) return;
    const std::size_t symbol = MemorySymbol(kind, selection.model().ShapeOf(event));
    together.Add(canvas, event, symbol);
    apart[symbol].Add(canvas, event, symbol);
  });
  std::vector<LabelledRow> rows;
  if (!together.overlaps()) {
    together.AppendRows("copies", rows);
    return rows;
  }
  for (std::size_t i = 0; i < apart.size(); ++i) apart[i].AppendRows(kLabels[i], rows);
  return rows;
}

}  // namespace gpuprof::impl
