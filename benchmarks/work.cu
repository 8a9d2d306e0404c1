#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "benchmarks/work.h"

namespace {

constexpr int kGraphKernels = 100;
constexpr int kThreads = 4;

cudaStream_t stream;
cudaGraphExec_t graph;

void Must(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

__global__ void tiny(int* p) {
  if (p != nullptr) *p = 1;
}

__global__ void spin(long long ns) {
  long long begin = 0, now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(begin));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - begin < ns);
}

template <class F>
double NsPerKernel(int kernels, F run) {
  const auto begin = std::chrono::steady_clock::now();
  run();
  Must(cudaStreamSynchronize(stream));
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - begin)
             .count() /
         kernels;
}

}  // namespace

void work_one() { tiny<<<1, 32, 0, stream>>>(nullptr); }

void work_init(int with_graph) {
  Must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  work_launch(2000);
  work_spin(1);
  if (with_graph == 0) return;
  cudaGraph_t captured;
  Must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < kGraphKernels; ++i) work_one();
  Must(cudaStreamEndCapture(stream, &captured));
  Must(cudaGraphInstantiate(&graph, captured, 0));
  work_graph(1);
}

double work_launch(int count) {
  return NsPerKernel(count, [&] {
    for (int i = 0; i < count; ++i) work_one();
  });
}

double work_graph(int replays) {
  return NsPerKernel(replays * kGraphKernels, [&] {
    for (int i = 0; i < replays; ++i) Must(cudaGraphLaunch(graph, stream));
  });
}

double work_spin(int count) {
  return NsPerKernel(count, [&] {
    for (int i = 0; i < count; ++i) spin<<<1, 32, 0, stream>>>(20000);
  });
}

double work_threads(int count_each) {
  return NsPerKernel(kThreads * count_each, [&] {
    std::array<std::thread, kThreads> threads;
    for (std::thread& thread : threads) {
      thread = std::thread([count_each] {
        cudaStream_t own;
        Must(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
        for (int i = 0; i < count_each; ++i) tiny<<<1, 32, 0, own>>>(nullptr);
        Must(cudaStreamSynchronize(own));
        Must(cudaStreamDestroy(own));
      });
    }
    for (std::thread& thread : threads) thread.join();
  });
}

int work_all(double ns[4]) {
  constexpr int kRounds = 5;
  const auto median = [](double (*loop)(int), int count) {
    std::array<double, kRounds> times;
    for (double& time : times) time = loop(count);
    std::sort(times.begin(), times.end());
    return times[kRounds / 2];
  };
  ns[0] = median(work_launch, 20000);
  ns[1] = median(work_graph, 100);
  ns[2] = median(work_spin, 1000);
  ns[3] = median(work_threads, 2000);
  return kRounds * (20000 + 100 * kGraphKernels + 1000 + kThreads * 2000);
}
