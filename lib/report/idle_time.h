// When a process's GPUs ran nothing at all before selected work, and why.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "lib/analyze/samples.h"
#include "lib/analyze/selection.h"

namespace gpuprof::impl {

struct IdleTime {
  // Work that follows closely on other work, with no wait by the host between.
  struct Run {
    std::int64_t kernels = 0, busy_ns = 0, idle_ns = 0;
  };

  std::int64_t busy_ns = 0;  // from the first selected work to the last
  // The gaps in which a blocking call returned, by that call's name. It points into the model.
  std::map<std::string_view, Samples> after_blocking_call;
  Run launch_bound;  // the sum of the long runs in which the GPU waited more than it worked
};

IdleTime IdleTimeOf(const Selection& selection, const Process& process);

}  // namespace gpuprof::impl
