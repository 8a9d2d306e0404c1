// From a process id that a user gives to the processes that answer for it.
#pragma once

#include <gpuprof/status.h>
#include <gpuprof/trace.h>

#include <chrono>
#include <string>
#include <vector>

#include "lib/remote/other_process.h"

namespace gpuprof::impl {

struct LiveTarget {
  OtherProcess named;
  // That one, if it is live. Or else those below it that are, as for `gpuprof run` or a launcher.
  std::vector<OtherProcess> live;

  // Never without a live process: it fails, and says why there is none.
  static Result<LiveTarget> Find(const std::string& pid);

  // Their flight recordings as one trace: the `last` part of each, or all of it for 0. It fails if
  // one of them does, so that none is left out in silence.
  [[nodiscard]] Result<Trace> Fetch(std::chrono::nanoseconds last) const;
  // Printable: "process 12 (python3)", or "8 processes under process 10 (torchrun)".
  [[nodiscard]] std::string Label() const;
};

}  // namespace gpuprof::impl
