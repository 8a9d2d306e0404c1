#include "lib/expect/measures/work_of_ranges.h"

namespace gpuprof::impl {

WorkOfRanges::WorkOfRanges(const Inquiry& inquiry)
    : inquiry_(inquiry), shapes_(inquiry.model.shapes.size()) {
  internal::Criteria on_device;
  on_device.device = inquiry.query.criteria.device;
  all_work_ = *Selection::Make(inquiry.shared_model, on_device);
  inquiry.matching.ForEachHit([&](const Hit& hit) { shapes_[hit.event->shape] = true; });
}

const InstanceWork& WorkOfRanges::Of(const Hit& range) {
  const auto entry = by_process_.try_emplace(range.process, all_work_, *range.process, shapes_);
  return entry.first->second.Of(RangeOf(range));
}

Flaws WorkOfRanges::FlawsOf(const HitSet& set) {
  Flaws flaws(inquiry_, set, kHasTime);
  bool untimed = false;
  bool in_doubt = false;
  for (const Hit& hit : set.hits) {
    untimed |= Of(hit).untimed;
    in_doubt |= Of(hit).in_doubt();
  }
  if (untimed) flaws.Add("Some of the ranges' GPU work had not ended, or lacks a usable time.");
  if (in_doubt) flaws.Add(kWorkInDoubtNote);
  flaws.open_ended |= untimed;
  flaws.doubtful |= in_doubt;
  return flaws;
}

}  // namespace gpuprof::impl
