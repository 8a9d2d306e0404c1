// For the measures of Ranges that are about the GPU's work in them.
#pragma once

#include <map>
#include <vector>

#include "lib/analyze/range_work.h"
#include "lib/expect/gauge.h"

namespace gpuprof::impl {

class WorkOfRanges {
 public:
  explicit WorkOfRanges(const Inquiry& inquiry);

  // All the work of the device that the query names, or else of every device.
  [[nodiscard]] const Selection& all_work() const { return all_work_; }
  const InstanceWork& Of(const Hit& range);
  // Those of the ranges themselves, and of their work.
  Flaws FlawsOf(const HitSet& set);

  static const RangeEvent& RangeOf(const Hit& range) {
    return static_cast<const RangeEvent&>(*range.event);
  }

 private:
  Inquiry inquiry_;
  Selection all_work_;
  std::vector<bool> shapes_;
  std::map<const Process*, RangeWork> by_process_;
};

}  // namespace gpuprof::impl
