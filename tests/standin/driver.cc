// As much of the driver as the recorder and `gpuprof doctor` call.

#include <cuda.h>
#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "tests/standin/api_call.h"
#include "tests/standin/gpu_state.h"
#include "tests/standin/sampling.h"
#include "tests/standin/state.h"

namespace standin {
namespace {

std::atomic<bool> initialized{false};
std::atomic<bool> initializing{false};
char managed[64 << 10];
std::atomic<bool> managed_in_use{false};

CUresult Result(const char* function) { return static_cast<CUresult>(Enter(function)); }

}  // namespace

bool CudaInitialized() { return initialized; }

void Init() {
  if (initializing || initializing.exchange(true)) return;
  if (const char* path = std::getenv("CUDA_INJECTION64_PATH")) {
    reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
  }
  initialized = true;
  NotifyResource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
  NotifyResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
}

}  // namespace standin

using standin::Result;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuDriverGetVersion(int* version) {
  *version = standin::TheMachine().driver_version;
  return standin::TheMachine().stub_driver ? CUDA_ERROR_STUB_LIBRARY : Result(__func__);
}
CUresult cuInit(unsigned) {
  const CUresult result = Result(__func__);
  if (result == CUDA_SUCCESS) standin::Init();
  return result;
}
CUresult cuDeviceGetCount(int* count) {
  *count = standin::DeviceCount();
  if (!standin::CudaInitialized()) return CUDA_ERROR_NOT_INITIALIZED;
  const standin::ApiCall call(__func__, {}, standin::ApiCall::kCallbacksOnly);
  return Result(__func__);
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, static_cast<std::size_t>(size), "Stand-in GPU");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *value = standin::kMultiprocessors;
  if (attribute == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) *value = 2048;
  if (attribute == CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR) *value = 32;
  if (attribute == CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR) *value = 65536;
  if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) *value = 233472;
  if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *value = 2619000;
  if (attribute == CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) *value = 5120;
  if (attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE) *value = standin::kL2Bytes;
  if (attribute == CU_DEVICE_ATTRIBUTE_CLOCK_RATE) *value = 1980000;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = 9;
  if (attribute == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)
    *value = standin::TheMachine().concurrent_managed ? 1 : 0;
  if (attribute == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES)
    *value = standin::TheMachine().coherent ? 1 : 0;
  return CUDA_SUCCESS;
}
CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(std::uintptr_t{standin::CurrentContextId()});
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize() {
  standin::InvalidateCaptures();
  return Result(__func__);
}
CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return CUDA_SUCCESS;
}
CUresult cuCtxGetStreamPriorityRange(int*, int*) {
  return static_cast<CUresult>(standin::ContextError());
}
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned*, int* active) {
  *active = standin::CudaInitialized() && device == 0 ? 1 : 0;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_ASSERT ? "CUDA_ERROR_ASSERT" : nullptr;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return cuCtxGetCurrent(context); }
CUresult cuModuleLoadData(CUmodule*, const void*) { return Result(__func__); }
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char*) { return CUDA_SUCCESS; }
CUresult cuMemAlloc(CUdeviceptr*, size_t) { return Result(__func__); }
CUresult cuMemFree(CUdeviceptr) { return Result(__func__); }
CUresult cuMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  *free_bytes = *total_bytes = size_t{8} << 30;
  return CUDA_SUCCESS;
}
CUresult cuMemAllocManaged(CUdeviceptr* memory, size_t, unsigned) {
  *memory = reinterpret_cast<CUdeviceptr>(standin::managed);
  standin::managed_in_use = true;
  return Result(__func__);
}
CUresult cuMemcpyHtoD(CUdeviceptr, const void*, size_t bytes) {
  standin::Copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes);
  return CUDA_SUCCESS;
}
CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, CUstream, void**, void**) {
  standin::Launch({"gpuprof_probe"});
  if (standin::managed_in_use)
    standin::UnifiedMemory(1, reinterpret_cast<CUdeviceptr>(standin::managed),
                           sizeof standin::managed, 2);
  return Result(__func__);
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
