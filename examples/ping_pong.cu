// Two managed arrays, of which one goes back and forth because the host reads it after every step.
//
//   example_ping_pong
//   gpuprof stats ping_pong.gpuprof -r um_alloc_sum,um_ping_pong
//   gpuprof timeline ping_pong.gpuprof --memory state
#include <gpuprof/gpuprof.h>

#include <iostream>

#include "managed.cuh"

constexpr int kCount = 1 << 20;
constexpr std::size_t kBytes = kCount * sizeof(float);
constexpr int kSteps = 6;

__global__ void advance(float* state, const float* weights) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  state[i] += weights[i];
}

__attribute__((noinline)) float Residual(const float* state) {
  float sum = 0;
  for (int i = 0; i < kCount; ++i) sum += state[i];
  return sum;
}

int main() {
  gpuprof::Start();
  float* state = nullptr;
  float* weights = nullptr;
  if (RoomForManagedMemory() && cudaMallocManaged(&state, kBytes) == cudaSuccess &&
      cudaMallocManaged(&weights, kBytes) == cudaSuccess) {
    gpuprof::NameMemory(state, kBytes, "state");
    gpuprof::NameMemory(weights, kBytes, "weights");
    for (int i = 0; i < kCount; ++i) state[i] = weights[i] = 1;
    PrefetchToGpu(weights, kBytes);
    for (int i = 0; i < kSteps; ++i) {
      gpuprof::Range step("step", i);
      advance<<<kCount / 256, 256>>>(state, weights);
      cudaDeviceSynchronize();
      gpuprof::Range check("check");
      if (Residual(state) < 0) break;
    }
  }
  cudaFree(state);
  cudaFree(weights);
  const gpuprof::Trace trace = gpuprof::Stop();
  std::cout << gpuprof::Summary(trace);
  if (auto saved = trace.Save("ping_pong.gpuprof"); !saved.ok()) std::cerr << saved << '\n';
}
