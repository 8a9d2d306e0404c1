// From generated protobuf messages to the plain structs of schema.h.
#pragma once

#include "gpuprof.pb.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

ProcessInfo Decode(const format::Process& message);
WindowInfo Decode(const format::Window& message);

}  // namespace gpuprof::impl
