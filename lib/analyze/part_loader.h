// Takes the records of some time out of a large process, and with them all that they are joined to:
// the calls of its work and the work of its calls, whenever those ran, and the ranges around them.
#pragma once

#include <cstdint>
#include <exception>

#include "lib/analyze/part_plan.h"
#include "lib/analyze/shape_table.h"

namespace gpuprof::impl {

struct PartRequest {
  std::int64_t from_ns = 0;
  std::int64_t to_ns = kEndOfTime;  // which is included
  // Records without a start, and the first and the last GPU work of each kind.
  bool with_extremes = false;
  // Allocations and labels of all times. They come anyway with Unified Memory events.
  bool with_all_memory = false;
};

class PartTooLarge final : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "a part is too large"; }
};

// Adds a process to `model`, which `shapes` belongs to, and takes its records' bytes from `room`.
// Throws PartTooLarge once those and the shapes need more, or else what ChunkFetcher throws.
Process& LoadPart(const ChunkIndex& index, const ProcessPlan& plan, const PartRequest& request,
                  Model& model, ShapeTable& shapes, std::uint64_t& room);

}  // namespace gpuprof::impl
