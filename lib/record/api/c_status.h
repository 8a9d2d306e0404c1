// How the C API reports a Status: as its code, and as this thread's latest error.
#pragma once

#include <gpuprof/status.h>

#include <cstdio>

#include "lib/base/guard.h"

namespace gpuprof::impl {

// An array, so that it can still be used while the thread or the process exits.
inline thread_local char last_c_error[1024];

template <class F>
int CodeOf(F fn) {
  const Status status = Guarded(fn);
  if (!status.ok()) {
    std::snprintf(last_c_error, sizeof last_c_error, "%s %s", status.cause().c_str(),
                  status.remedy().c_str());
  }
  return static_cast<int>(status.code());
}

}  // namespace gpuprof::impl
