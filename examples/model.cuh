// What the two test examples test. Set PLANT to see a check fail: extra-copy, hidden-sync,
// lost-fusion or forgotten-prefetch.
#pragma once

#include <gpuprof/gpuprof.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "managed.cuh"

__global__ void scale(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 0.5f; }
__global__ void add(float* x, const float* w) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] += w[i];
}
__global__ void scale_add(float* x, const float* w) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = x[i] * 0.5f + w[i];
}

class Model {
 public:
  Model() {
    if (!RoomForManagedMemory()) throw std::runtime_error("the GPU has less than 1 GiB free");
    cudaMalloc(&x_, kBytes);
    cudaMallocHost(&bias_, sizeof *bias_);
    *bias_ = 0;
    cudaMallocManaged(&weights_, kBytes);
    gpuprof::NameMemory(weights_, kBytes, "weights");
    for (int i = 0; i < kCount; ++i) weights_[i] = 1;
    if (!Planted("forgotten-prefetch")) PrefetchToGpu(weights_, kBytes);
    cudaDeviceSynchronize();
  }
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() {
    cudaFree(x_);
    cudaFree(weights_);
    cudaFreeHost(bias_);
  }

  void Naive() {
    scale<<<kCount / 256, 256>>>(x_);
    add<<<kCount / 256, 256>>>(x_, weights_);
  }
  void Fused() {
    if (Planted("lost-fusion")) return Naive();
    scale_add<<<kCount / 256, 256>>>(x_, weights_);
  }
  void Step() {
    gpuprof::Range step("step");
    if (Planted("extra-copy")) cudaMemcpyAsync(x_, bias_, sizeof *bias_, cudaMemcpyHostToDevice);
    Fused();
    if (Planted("hidden-sync")) cudaDeviceSynchronize();
  }

 private:
  static constexpr int kCount = 1 << 21;
  static constexpr std::size_t kBytes = kCount * sizeof(float);

  static bool Planted(const std::string& fault) {
    const char* plant = std::getenv("PLANT");
    return plant != nullptr && fault == plant;
  }

  float* x_ = nullptr;
  float* weights_ = nullptr;
  float* bias_ = nullptr;
};
