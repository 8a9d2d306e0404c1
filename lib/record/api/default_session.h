// What gpuprof::Stop and the C API's stop share.
#pragma once

#include <gpuprof/trace.h>

namespace gpuprof::impl {

struct Stopped {
  Trace trace;
  bool was_started = false;
};

Stopped StopDefaultSession();

}  // namespace gpuprof::impl
