// The memory that one context's work uses, and the calls that submit such work.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "tests/generator/cuda/kernels.h"

namespace gpuprof::generator {

// It lasts as long as the process.
class Workbench {
 public:
  // In the current context, as is every method.
  Workbench();

  void Submit(const Work& work, cudaStream_t stream, int tag) const;
  void Touch(void* memory, std::size_t bytes, cudaStream_t stream, int tag) const;

  struct Transfer {
    char* to;
    char* from;
    std::size_t bytes;
    cudaMemcpyKind kind;
  };
  [[nodiscard]] Transfer TransferOf(const Work& work) const;
  [[nodiscard]] KernelArguments ArgumentsOf(const Work& launch) const;
  static cudaLaunchConfig_t ConfigOf(const Work& launch, cudaStream_t stream, int tag);

  [[nodiscard]] unsigned* counters() const { return counters_; }
  // A counter at 0, for a loop.
  unsigned* NewLoopCounter();
  // Waits, adds the kernels' counts to `counts`, and sets all counters to 0.
  void Collect(KernelCounts& counts);

 private:
  void Launch(const Work& work, cudaStream_t stream, int tag) const;
  void Copy(const Work& work, cudaStream_t stream) const;
  void Set(const Work& work, cudaStream_t stream) const;

  unsigned* counters_;
  int loops_ = 0;
  char* device_;
  char* pinned_;
  std::unique_ptr<char[]> pageable_;
  bool has_clusters_;
};

// What a host function or a host node runs.
void CUDART_CB DoNothing(void*);

}  // namespace gpuprof::generator
