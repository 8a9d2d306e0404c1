// Where the work that a graph replays was captured: GPU record -> its node -> the node that it is a
// clone of -> the ranges open on the thread that made that.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {

// For one process.
class CaptureOrigins {
 public:
  CaptureOrigins(const Model& model, const Process& process);

  // A node of the process's RangeIndex, or kNone if no range was open. Nothing if the trace does
  // not hold the capture, or cannot tell which one it was.
  [[nodiscard]] std::optional<std::uint32_t> Of(std::uint64_t graph_node) const;
  // Whether the trace lacks the nodes' ids, so that graphs were paired with captures by their form.
  [[nodiscard]] bool inferred() const { return inferred_; }

 private:
  void FollowIds(const Model& model, const Process& process);
  void PairByForm(const Model& model, const Process& process);

  absl::flat_hash_map<std::uint64_t, std::uint32_t> ranges_;  // by graph node
  bool inferred_;
};

}  // namespace gpuprof::impl
