// Tells the calls that went into a CUDA graph, and so left no record of GPU work.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

class Captures {
 public:
  Captures(const Model& model, const Process& process);

  // Whether its thread added a node to a graph meanwhile; or, in a trace that does not tell of
  // that, whether it was made during a stream capture.
  [[nodiscard]] bool Hold(const Event& call) const;

 private:
  const Model& model_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> spans_;     // of correlation ids
  std::vector<std::pair<std::uint32_t, std::int64_t>> additions_;  // thread and time, sorted
};

}  // namespace gpuprof::impl
