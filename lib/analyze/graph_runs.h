// The GPU work of CUDA graphs, by graph and by launch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// A node's id holds its graph's id, and its number in that graph.
inline std::uint32_t GraphOfNode(std::uint64_t node) {
  return static_cast<std::uint32_t>(node >> 32);
}
inline std::uint32_t GraphOf(const Shape& work) { return GraphOfNode(work.graph_node); }
inline std::uint32_t NodeNumberOf(const Shape& work) {
  return static_cast<std::uint32_t>(work.graph_node);
}

// CUPTI gives the work inside a conditional node no correlation id.
inline bool IsBodyWork(const Model& model, const Event& work) {
  return work.correlation == 0 && model.ShapeOf(work).graph_node != 0;
}

// The records that bear one launch's id.
struct GraphRun {
  std::int64_t first_start = kEndOfTime;
  std::int64_t last_end = 0;
  const Shape* first = nullptr;  // of the one that started first

  void Add(const Event& work, const Shape& shape) {
    if (first == nullptr) first = &shape;
    if (work.start == 0) return;
    if (work.start < first_start) first = &shape;
    first_start = std::min(first_start, work.start);
    last_end = std::max({last_end, work.start, work.end});
  }
};

// By correlation id.
inline std::map<std::uint32_t, GraphRun> GraphRunsOf(const Model& model, const Process& process) {
  std::map<std::uint32_t, GraphRun> runs;
  for (const Kind kind : kGpuKinds) {
    auto run = runs.end();
    for (const Event& work : process.Of(kind)) {
      const Shape& shape = model.ShapeOf(work);
      if (shape.graph_node == 0 || work.correlation == 0) continue;
      if (run == runs.end() || run->first != work.correlation)
        run = runs.try_emplace(work.correlation).first;
      run->second.Add(work, shape);
    }
  }
  return runs;
}

}  // namespace gpuprof::impl
