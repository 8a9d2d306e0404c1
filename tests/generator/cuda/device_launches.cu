#include <cuda_runtime.h>

#include <initializer_list>

#include "tests/generator/cuda/device_launches.h"
#include "tests/generator/work.h"

namespace generator = gpuprof::generator;

__global__ void child(unsigned* counters) { atomicAdd(counters + generator::kChildKernel, 1U); }

__global__ void parent(unsigned* counters, int children) {
  if (blockIdx.y != 0) return;
  atomicAdd(counters + generator::kParentKernel, 1U);
  for (int i = 0; i < children; ++i) child<<<1, 1>>>(counters);
}

__global__ void relayed(unsigned* counters) { atomicAdd(counters + generator::kRelayedKernel, 1U); }

__global__ void relay(unsigned* counters, cudaGraphExec_t graph) {
  atomicAdd(counters + generator::kRelayKernel, 1U);
  cudaGraphLaunch(graph, cudaStreamGraphFireAndForget);
}

namespace {

cudaGraphExec_t inner = nullptr;
cudaGraphExec_t outer = nullptr;

template <class F>
cudaError_t Capture(cudaStream_t stream, unsigned long long flags, cudaGraphExec_t& exec,
                    F launch) {
  cudaError_t error = cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  if (error != cudaSuccess) return error;
  launch();
  cudaGraph_t graph = nullptr;
  error = cudaStreamEndCapture(stream, &graph);
  return error != cudaSuccess ? error : cudaGraphInstantiate(&exec, graph, flags);
}

cudaError_t Prepare(cudaStream_t stream, unsigned* counters) {
  for (cudaGraphExec_t earlier : {outer, inner}) {
    if (earlier != nullptr) cudaGraphExecDestroy(earlier);
  }
  cudaError_t error = Capture(stream, cudaGraphInstantiateFlagDeviceLaunch, inner, [&] {
    relayed<<<1, 1, 0, stream>>>(counters);
    relayed<<<1, 1, 0, stream>>>(counters);
  });
  if (error == cudaSuccess) error = cudaGraphUpload(inner, stream);
  if (error == cudaSuccess)
    error = Capture(stream, 0, outer, [&] { relay<<<1, 1, 0, stream>>>(counters, inner); });
  return error;
}

cudaError_t LaunchKernels(cudaStream_t stream, unsigned* counters, int children, int tag) {
  parent<<<dim3(1, tag), 1, 0, stream>>>(counters, children);
  return cudaGetLastError();
}

cudaError_t LaunchGraph(cudaStream_t stream) { return cudaGraphLaunch(outer, stream); }

}  // namespace

const generator::DeviceLaunches* GetDeviceLaunches() {
  static const generator::DeviceLaunches launches{Prepare, LaunchKernels, LaunchGraph};
  return &launches;
}
