// Launches kernels from the device, and prints how often the kernel "child" ran. A module that can
// do so puts its whole process in doubt, so this is a program of its own.
//
// Usage: device_launches kernel|graph early|late|unlinked
// It saves t.gpuprof. "early" attaches before the module loads, "late" after, and "unlinked" leaves
// the recording to `gpuprof run`.

#include <gpuprof/gpuprof.h>

#include <cstdlib>
#include <iostream>
#include <string>

__global__ void child(int* runs) { atomicAdd(runs, 1); }

__global__ void launch_kernels(int* runs) {
  for (int i = 0; i < 10; ++i) child<<<1, 1>>>(runs);
}

__global__ void launch_graph(cudaGraphExec_t graph) {
  cudaGraphLaunch(graph, cudaStreamGraphFireAndForget);
}

namespace {

void Must(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::cerr << cudaGetErrorString(result) << '\n';
  std::exit(1);
}

template <class F>
cudaGraphExec_t Capture(cudaStream_t stream, unsigned long long flags, F enqueue) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  Must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue();
  Must(cudaStreamEndCapture(stream, &graph));
  Must(cudaGraphInstantiate(&exec, graph, flags));
  return exec;
}

// Only a kernel that is itself in a graph may launch one.
cudaGraphExec_t GraphThatLaunchesGraph(cudaStream_t stream, int* runs) {
  cudaGraphExec_t inner = Capture(stream, cudaGraphInstantiateFlagDeviceLaunch, [&] {
    for (int i = 0; i < 2; ++i) child<<<1, 1, 0, stream>>>(runs);
  });
  Must(cudaGraphUpload(inner, stream));
  return Capture(stream, 0, [&] { launch_graph<<<1, 1, 0, stream>>>(inner); });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string what = argv[1];
  const std::string attach = argv[2];
  if (attach == "early") gpuprof::Profile([] {});

  cudaStream_t stream = nullptr;
  int* runs = nullptr;
  Must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  Must(cudaMalloc(&runs, sizeof *runs));
  Must(cudaMemsetAsync(runs, 0, sizeof *runs, stream));
  cudaFuncAttributes attributes{};
  Must(cudaFuncGetAttributes(&attributes, launch_kernels));  // This loads the module.
  cudaGraphExec_t graph = what == "graph" ? GraphThatLaunchesGraph(stream, runs) : nullptr;
  Must(cudaStreamSynchronize(stream));

  const auto work = [&] {
    for (int i = 0; i < 3; ++i) {
      if (graph != nullptr) {
        Must(cudaGraphLaunch(graph, stream));
      } else {
        launch_kernels<<<1, 1, 0, stream>>>(runs);
      }
      Must(cudaStreamSynchronize(stream));
    }
  };
  if (attach == "unlinked") {
    work();
  } else if (const gpuprof::Status saved = gpuprof::Profile(work).Save("t.gpuprof"); !saved.ok()) {
    std::cerr << saved << '\n';
    return 1;
  }
  int counted = 0;
  Must(cudaMemcpy(&counted, runs, sizeof counted, cudaMemcpyDeviceToHost));
  std::cout << counted;
}
