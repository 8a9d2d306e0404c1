// The work of a device or a process, added in order of its starts.
#pragma once

#include <cstdint>

#include "lib/analyze/unseen_time.h"

namespace gpuprof::impl {

struct GpuLoad {
  explicit GpuLoad(const UnseenTime& unseen) : time(unseen) {}

  std::int64_t kernels = 0, operations = 0, summed_ns = 0;
  SeenBusyTime time;

  void Add(Kind kind, const Event& work) {
    ++operations;
    if (kind == Kind::kKernel) ++kernels;
    AddTo(summed_ns, work.duration());
    if (work.timed()) time.Add(work.start, work.end);
  }
};

}  // namespace gpuprof::impl
