#include "lib/record/sources/activity/early_memory.h"

#include <cuda.h>

#include <charconv>
#include <fstream>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// The context of some managed allocation, or null. The driver maps memory of its own from the same
// device, so each mapping is asked about.
CUcontext ContextWithManagedMemory(const Driver& driver) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (!Contains(line, "nvidia-uvm")) continue;
    CUdeviceptr address = 0;
    std::from_chars(line.data(), line.data() + line.size(), address, 16);
    unsigned managed = 0;
    CUcontext context = nullptr;
    driver.Call("cuPointerGetAttribute", &managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    if (managed != 0)
      driver.Call("cuPointerGetAttribute", &context, CU_POINTER_ATTRIBUTE_CONTEXT, address);
    if (context != nullptr) return context;
  }
  return nullptr;
}

}  // namespace

Status WatchEarlyManagedMemory(const Driver& driver) {
  CUcontext context = ContextWithManagedMemory(driver);
  if (context == nullptr) return {};
  // Or allocating would invalidate a stream capture on another thread.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  int result = driver.Call("cuCtxSetCurrent", context);
  if (result == CUDA_SUCCESS) result = driver.Call("cuThreadExchangeStreamCaptureMode", &mode);
  CUdeviceptr byte = 0;
  if (result == CUDA_SUCCESS)
    result = driver.Call("cuMemAllocManaged", &byte, std::size_t{1}, CU_MEM_ATTACH_GLOBAL);
  driver.Call("cuCtxSetCurrent", CUcontext{});
  if (result == CUDA_SUCCESS) return {};
  return {StatusCode::kUnsupported,
          "CUPTI may not see managed memory from before the first Start: " +
              driver.DescribeFailure("cuMemAllocManaged", result),
          "Call Start before the first managed allocation."};
}

ManagedByte::ManagedByte(const Driver& driver) : driver_(driver) {
  driver.InEachContext(nullptr, [&] {
    if (driver.Call("cuMemAllocManaged", &address_, std::size_t{1}, CU_MEM_ATTACH_GLOBAL) != 0)
      return 0;
    context_ = driver.CurrentContext();
    return 1;  // which ends the search
  });
}

ManagedByte::~ManagedByte() {
  if (context_ == nullptr || driver_.Call("cuCtxSetCurrent", context_) != CUDA_SUCCESS) return;
  driver_.Call("cuMemFree_v2", address_);
  driver_.Call("cuCtxSetCurrent", CUcontext{});
}

}  // namespace gpuprof::impl
