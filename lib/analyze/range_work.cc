#include "lib/analyze/range_work.h"

#include <algorithm>
#include <cstddef>

namespace gpuprof::impl {
namespace {

void AddLaunchedWork(const Event& work, std::uint32_t device, LaunchedWork& launched) {
  launched.time.Add(work.start, work.end);
  launched.end = std::max(launched.end, work.end);
  launched.devices |= std::uint64_t{1} << std::min(device, 63U);
}

}  // namespace

RangeWork::RangeWork(const Selection& selection, const Process& process,
                     const std::vector<bool>& shapes)
    : process_(process),
      matcher_(selection.model(), process, shapes),
      work_(matcher_.instances().size()) {
  if (work_.empty()) return;
  Attributor attributor(selection.model(), process);
  selection.ForEachWork(process, [&](Kind kind, const Event& work) {
    const std::uint32_t device = selection.model().ShapeOf(work).device;
    matcher_.ForEachInstance(attributor.Of(kind, work), [&](std::size_t index, Match match) {
      InstanceWork& instance = work_[index];
      if (!work.timed()) {
        instance.untimed = true;
        return;
      }
      AddLaunchedWork(work, device, instance.possible);
      if (match == Match::kYes) AddLaunchedWork(work, device, instance.sure);
    });
  });
}

const InstanceWork& RangeWork::Of(const RangeEvent& range) const {
  const std::vector<std::uint32_t>& instances = matcher_.instances();
  const auto found =
      std::lower_bound(instances.begin(), instances.end(), process_.ranges.IndexOf(range));
  return work_[static_cast<std::size_t>(found - instances.begin())];
}

}  // namespace gpuprof::impl
