#include <cstdlib>

#include "tests/standin/state.h"

namespace standin {
namespace {

struct Callback {
  CUpti_CallbackDomain domain;
  std::uint32_t id;
  const char* name;
};

constexpr auto kRuntime = CUPTI_CB_DOMAIN_RUNTIME_API;
constexpr auto kDriver = CUPTI_CB_DOMAIN_DRIVER_API;

// The ids of CUPTI 13.0, for the calls that the recordings and the tests make.
constexpr Callback kCallbacks[] = {
    {kDriver, 3, "cuDeviceGet"},
    {kDriver, 4, "cuDeviceGetCount"},
    {kDriver, 5, "cuDeviceGetName"},
    {kDriver, 9, "cuDeviceGetAttribute"},
    {kDriver, 259, "cuDeviceTotalMem_v2"},
    {kDriver, 307, "cuLaunchKernel"},
    {kDriver, 371, "cuMemAllocManaged"},
    {kDriver, 482, "cuDeviceGetUuid"},
    {kDriver, 673, "cuModuleGetLoadingMode"},
    {kDriver, 678, "cuLibraryLoadData"},
    {kDriver, 681, "cuLibraryGetKernel"},
    {kDriver, 719, "cuKernelGetName"},
    {kRuntime, 17, "cudaGetDevice_v3020"},
    {kRuntime, 20, "cudaMalloc_v3020"},
    {kRuntime, 22, "cudaFree_v3020"},
    {kRuntime, 30, "cudaMemGetInfo_v3020"},
    {kRuntime, 31, "cudaMemcpy_v3020"},
    {kRuntime, 41, "cudaMemcpyAsync_v3020"},
    {kRuntime, 49, "cudaMemset_v3020"},
    {kRuntime, 51, "cudaMemsetAsync_v3020"},
    {kRuntime, 129, "cudaStreamCreate_v3020"},
    {kRuntime, 131, "cudaStreamSynchronize_v3020"},
    {kRuntime, 165, "cudaDeviceSynchronize_v3020"},
    {kRuntime, 206, "cudaMallocManaged_v6000"},
    {kRuntime, 211, "cudaLaunchKernel_v7000"},
    {kRuntime, 311, "cudaGraphLaunch_v10000"},
    {kRuntime, 315, "cudaStreamBeginCapture_v10000"},
    {kRuntime, 319, "cudaStreamEndCapture_v10000"},
    {kRuntime, 336, "cudaGetFuncBySymbol_v11000"},
    {kRuntime, 373, "cudaMallocAsync_v11020"},
    {kRuntime, 375, "cudaFreeAsync_v11020"},
    {kRuntime, 443, "cudaGraphInstantiate_v12000"},
    {kRuntime, 449, "cudaMemPrefetchAsync_v12020"},
};

}  // namespace

std::pair<CUpti_CallbackDomain, std::uint32_t> CallbackOf(const std::string& name) {
  for (const Callback& callback : kCallbacks) {
    if (callback.name == name || std::string(callback.name).rfind(name + "_v", 0) == 0)
      return {callback.domain, callback.id};
  }
  std::abort();
}

const char* CallbackName(CUpti_CallbackDomain domain, std::uint32_t id) {
  for (const Callback& callback : kCallbacks) {
    if (callback.domain == domain && callback.id == id) return callback.name;
  }
  return nullptr;
}

}  // namespace standin
