// From generated protobuf messages to the plain structs of schema.h.
#pragma once

#include <optional>

#include "gpuprof.pb.h"
#include "lib/trace/frame_reader.h"
#include "lib/trace/schema.h"

namespace gpuprof::impl {

ProcessInfo Decode(const format::Process& message);
WindowInfo Decode(const format::Window& message);
// Nothing if its columns or indexes do not fit together. The result points into `message`.
std::optional<DecodedChunk> Decode(const format::Chunk& message);

}  // namespace gpuprof::impl
