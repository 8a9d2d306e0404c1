// Makes CUDA graphs, by capture or node by node.
#pragma once

#include <array>
#include <vector>

#include "tests/generator/cuda/workbench.h"
#include "tests/generator/program.h"

namespace gpuprof::generator {

struct BuiltGraph {
  cudaGraph_t graph = nullptr;
  std::vector<cudaGraphNode_t> nodes;  // of the top level, unless that was captured
};

class GraphBuilder {
 public:
  explicit GraphBuilder(Workbench& bench);

  BuiltGraph Build(const step::BuildGraph& build);

 private:
  cudaGraph_t Capture(const std::vector<Work>& nodes, bool parallel);
  std::vector<cudaGraphNode_t> AddAll(cudaGraph_t graph, const std::vector<Work>& nodes,
                                      bool parallel);
  // `after` may be null.
  cudaGraphNode_t Add(cudaGraph_t graph, cudaGraphNode_t after, const Work& work);
  cudaGraphNode_t AddChild(cudaGraph_t graph, cudaGraphNode_t after, const Work& work);
  cudaGraphNode_t AddConditional(cudaGraph_t graph, cudaGraphNode_t after, const Work& work);

  Workbench& bench_;
  std::array<cudaStream_t, 2> streams_{};  // only for capture
  cudaEvent_t event_ = nullptr;
  cudaGraph_t root_ = nullptr;  // of the graph that is being built
  bool captures_ = false;
};

}  // namespace gpuprof::generator
