// Watches graphs being instantiated, changed and launched, between Sessions too. An executable
// graph cannot be asked what it holds, so this is the only way to know.
#pragma once

#include <cstdint>
#include <vector>

#include "lib/record/cupti/library.h"
#include "lib/record/sources/calls/kernel_inspector.h"

namespace gpuprof::impl {

// Thread-safe, and takes no lock.
class GraphWatcher {
 public:
  // One thread's.
  struct Memo {
    bool instantiating = false;
    // Instantiating clones every node, those in child graphs and conditional bodies too.
    std::vector<CUgraphNode> cloned;
    bool has_replayed = false;
  };

  GraphWatcher(const CuptiLibrary& cupti, const DriverQueries& queries, KernelInspector& kernels,
               CudaFacts& facts)
      : cupti_(cupti), queries_(queries), kernels_(kernels), facts_(facts) {}

  void OnEnter(CallRole role, Memo& memo);
  void OnExit(CallRole role, const CUpti_CallbackData& call, bool succeeded, Memo& memo,
              KernelInspector::Memo& kernel_memo);
  // Returns the launch's CallFlags.
  std::uint32_t OnLaunched(CUgraphExec graph);

 private:
  // 0 if CUPTI does not say.
  [[nodiscard]] std::uint32_t IdOf(CUgraphExec graph) const;
  void AddKernel(const CUDA_KERNEL_NODE_PARAMS& node, GraphFacts& graph,
                 KernelInspector::Memo& memo);
  void AddNode(CUgraphNode node, GraphFacts& graph, KernelInspector::Memo& memo);
  void AddAllNodes(CUgraph source, GraphFacts& graph, KernelInspector::Memo& memo);
  [[nodiscard]] bool HasBranches(CUgraph source, const std::vector<CUgraphNode>& nodes) const;
  void OnInstantiated(CUgraphExec made, CUgraph source, const std::vector<CUgraphNode>& nodes,
                      KernelInspector::Memo& memo);
  void OnChanged(CallRole role, const CUpti_CallbackData& call, KernelInspector::Memo& memo);
  void AddUpdatedKernels(CallRole role, const CUpti_CallbackData& call, GraphFacts& graph,
                         KernelInspector::Memo& memo);
  void BeginCapture();
  void EndCapture();

  const CuptiLibrary& cupti_;
  const DriverQueries& queries_;
  KernelInspector& kernels_;
  CudaFacts& facts_;
};

}  // namespace gpuprof::impl
