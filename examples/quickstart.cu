// Start, a range, Stop and a summary. Build it with: nvcc quickstart.cu -lgpuprof
#include <gpuprof/gpuprof.h>

#include <iostream>
#include <vector>

__global__ void scale(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

int main() {
  const std::vector<float> host(1 << 20, 1);
  float* x = nullptr;
  cudaMalloc(&x, 4 << 20);

  gpuprof::Start();
  cudaMemcpy(x, host.data(), 4 << 20, cudaMemcpyHostToDevice);
  for (int i = 0; i < 10; ++i) {
    gpuprof::Range step("step");
    scale<<<4096, 256>>>(x);
  }
  gpuprof::Trace trace = gpuprof::Stop();
  std::cout << gpuprof::Summary(trace);
  if (auto saved = trace.Save("run.gpuprof"); !saved.ok()) std::cerr << saved << '\n';
  cudaFree(x);
}
