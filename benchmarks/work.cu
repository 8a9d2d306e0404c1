#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "benchmarks/work.h"

namespace {

constexpr int kGraphKernels = 100;
constexpr int kThreads = 4;
constexpr int kCells = 1 << 14;

cudaStream_t stream;
cudaGraphExec_t graph;
float* cells;  // then the residual
float* residual_on_host;
std::int64_t kernels = 0;

void Must(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
  std::_Exit(1);
}

__global__ void tiny(int* p) {
  if (p != nullptr) *p = 1;
}

__global__ void relax(float* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = 0.5F * (x[i] + 1);
}

__global__ void measure_residual(float* x) { x[kCells] = 1 - x[0]; }

template <class F>
double NsForEach(int count, F run) {
  const auto begin = std::chrono::steady_clock::now();
  run();
  Must(cudaStreamSynchronize(stream));
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - begin;
  Must(cudaGetLastError());
  return took.count() / count;
}

void MakeGraph() {
  cudaGraph_t captured;
  Must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < kGraphKernels; ++i) tiny<<<1, 32, 0, stream>>>(nullptr);
  Must(cudaStreamEndCapture(stream, &captured));
  Must(cudaGraphInstantiate(&graph, captured, 0));
  work_graph(kGraphKernels);
}

}  // namespace

void work_init(int with_graph) {
  Must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  Must(cudaMalloc(&cells, (kCells + 1) * sizeof(float)));
  Must(cudaMemsetAsync(cells, 0, (kCells + 1) * sizeof(float), stream));
  Must(cudaMallocHost(&residual_on_host, sizeof(float)));
  work_launch(2000);
  work_sync(10);
  if (with_graph != 0) MakeGraph();
}

std::int64_t work_kernels() { return kernels; }

void work_one() {
  tiny<<<1, 32, 0, stream>>>(nullptr);
  ++kernels;
}

double work_launch(int count) {
  return NsForEach(count, [&] {
    for (int i = 0; i < count; ++i) work_one();
  });
}

double work_threads(int count) {
  const int each = count / kThreads;
  kernels += kThreads * each;
  return NsForEach(kThreads * each, [&] {
    std::array<std::thread, kThreads> threads;
    for (std::thread& thread : threads) {
      thread = std::thread([each] {
        cudaStream_t own;
        Must(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
        for (int i = 0; i < each; ++i) tiny<<<1, 32, 0, own>>>(nullptr);
        Must(cudaStreamSynchronize(own));
        Must(cudaStreamDestroy(own));
      });
    }
    for (std::thread& thread : threads) thread.join();
  });
}

double work_graph(int count) {
  const int replays = count / kGraphKernels;
  kernels += replays * kGraphKernels;
  return NsForEach(replays * kGraphKernels, [&] {
    for (int i = 0; i < replays; ++i) Must(cudaGraphLaunch(graph, stream));
  });
}

double work_sync(int count) {
  kernels += 2 * count;
  return NsForEach(count, [&] {
    for (int i = 0; i < count; ++i) {
      relax<<<kCells / 256, 256, 0, stream>>>(cells);
      measure_residual<<<1, 1, 0, stream>>>(cells);
      Must(cudaMemcpyAsync(residual_on_host, cells + kCells, sizeof(float), cudaMemcpyDeviceToHost,
                           stream));
      Must(cudaStreamSynchronize(stream));
    }
  });
}

double work_query(int count) {
  return NsForEach(count, [&] {
    int device = 0;
    for (int i = 0; i < count; ++i) cudaGetDevice(&device);
  });
}
