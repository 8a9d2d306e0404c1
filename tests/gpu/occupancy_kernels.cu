#include "tests/gpu/occupancy_kernels.h"

__global__ void roomy() {}
__global__ void narrow() {}
__global__ void shared_heavy() {}
__global__ void register_heavy(volatile float* data) {
  if (data == nullptr) return;
  float held[80];
#pragma unroll
  for (int i = 0; i < 80; ++i) held[i] = data[i];
#pragma unroll
  for (int i = 0; i < 80; ++i) data[i] = held[79 - i];
}

__global__ void many_barriers() { asm volatile("bar.sync 15;"); }
__global__ void carved() {}
__global__ void prefers_cache() {}
__global__ void clustered() {}

namespace gpuprof::testing {
namespace {

template <class Kernel, class... Args>
Launched Launch(const char* name, Kernel kernel, int threads, std::size_t shared_bytes,
                Args... args) {
  kernel<<<1, threads, shared_bytes>>>(args...);
  int blocks = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes);
  return {name, static_cast<double>(blocks)};
}

int DeviceAttribute(cudaDeviceAttr attribute) {
  int value = 0;
  cudaDeviceGetAttribute(&value, attribute, 0);
  return value;
}

Launched LaunchInClusters() {
  constexpr unsigned kBlocks = 8;
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {kBlocks, 1, 1};
  const cudaLaunchConfig_t config{kBlocks, 64, 0, nullptr, &attribute, 1};
  cudaLaunchKernelEx(&config, clustered);
  int clusters = 0;
  cudaOccupancyMaxActiveClusters(&clusters, clustered, &config);
  return {"clustered", 1.0 * kBlocks * clusters / DeviceAttribute(cudaDevAttrMultiProcessorCount)};
}

}  // namespace

std::vector<Launched> LaunchPlainlyLimited() {
  return {Launch("roomy", roomy, 256, 0), Launch("narrow", narrow, 32, 0),
          Launch("shared_heavy", shared_heavy, 64, 38000),
          Launch("register_heavy", register_heavy, 96, 0, static_cast<volatile float*>(nullptr))};
}

std::vector<Launched> LaunchSubtlyLimited() {
  cudaFuncSetAttribute(carved, cudaFuncAttributePreferredSharedMemoryCarveout, 25);
  cudaFuncSetCacheConfig(prefers_cache, cudaFuncCachePreferL1);
  std::vector<Launched> cases = {Launch("many_barriers", many_barriers, 128, 0),
                                 Launch("carved", carved, 256, 16384),
                                 Launch("prefers_cache", prefers_cache, 256, 16384)};
  if (DeviceAttribute(cudaDevAttrClusterLaunch) != 0) cases.push_back(LaunchInClusters());
  return cases;
}

}  // namespace gpuprof::testing
