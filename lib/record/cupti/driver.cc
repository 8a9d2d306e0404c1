#include "lib/record/cupti/driver.h"

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/format/modules.h"

namespace gpuprof::impl {

Result<Driver> Driver::Load() {
  Driver driver;
  driver.handle_ = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver.handle_ == nullptr) {
    return Status(StatusCode::kNoDriver,
                  "No NVIDIA driver was found (" + Printable(dlerror()) + ").",
                  "Run on a machine with an NVIDIA GPU and its driver; in a container, pass the "
                  "GPU in (docker run --gpus all).");
  }
  driver.path_ = ModuleAt(driver.Symbol("cuDriverGetVersion")).path;
  // This comes before any CUPTI call: CUPTI 13.2 overflows the stack without a real driver.
  if (driver.Call("cuDriverGetVersion", &driver.version_) != CUDA_SUCCESS || driver.version_ <= 0) {
    return Status(StatusCode::kNoDriver,
                  Quoted(driver.path_) + " is the toolkit's stub, not an NVIDIA driver.",
                  "Take its folder out of LD_LIBRARY_PATH, and run on a machine with a driver.");
  }
  if (driver.major_version() < 12) {
    return Status(StatusCode::kVersionMismatch,
                  "The driver " + Quoted(driver.path_) + " supports CUDA " + driver.version() +
                      ", and gpuprof needs CUDA 12 or later.",
                  "Upgrade the NVIDIA driver.");
  }
  return driver;
}

std::string Driver::version() const {
  return std::to_string(major_version()) + "." + std::to_string(version_ % 1000 / 10);
}

void* Driver::Symbol(const char* name) const { return dlsym(handle_, name); }

bool Driver::Initialized() const {
  int count = 0;
  return Call("cuDeviceGetCount", &count) == CUDA_SUCCESS;
}

std::string Driver::ErrorName(int result) const {
  const char* name = nullptr;
  Call("cuGetErrorName", result, &name);
  return std::string(name == nullptr ? "error" : name) + " (" + std::to_string(result) + ")";
}

std::string Driver::DescribeFailure(const char* call, int result) const {
  return std::string(call) + " failed with " + ErrorName(result) + ".";
}

Status Driver::Initialize() const {
  const int result = Call("cuInit", 0U);
  if (result == CUDA_SUCCESS) return {};
  return {result == CUDA_ERROR_NO_DEVICE ? StatusCode::kNoDriver : StatusCode::kUnsupported,
          "The driver found no usable GPU: " + DescribeFailure("cuInit", result),
          "Check nvidia-smi, CUDA_VISIBLE_DEVICES and access to /dev/nvidia*."};
}

std::vector<DeviceFacts> Driver::Devices() const {
  int count = 0;
  if (Call("cuDeviceGetCount", &count) != CUDA_SUCCESS) return {};
  std::vector<DeviceFacts> devices;
  for (int id = 0; id < count; ++id) {
    CUdevice device = 0;
    if (Call("cuDeviceGet", &device, id) != CUDA_SUCCESS) continue;
    const auto attribute = [&](CUdevice_attribute which) {
      int value = 0;
      Call("cuDeviceGetAttribute", &value, which, device);
      return static_cast<std::uint32_t>(value);
    };
    char name[256] = {};
    Call("cuDeviceGetName", &name[0], static_cast<int>(sizeof name - 1), device);
    std::size_t memory = 0;
    Call("cuDeviceTotalMem_v2", &memory, device);
    // Clock rates are in kHz and the bus in bits, and memory transfers twice in each cycle.
    const std::uint64_t memory_hz = 1000ULL * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    const std::uint64_t peak_bytes_per_second =
        2 * memory_hz * attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
    devices.push_back(
        {{static_cast<std::uint32_t>(id), name,
          attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
          attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), memory,
          attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / 32,
          attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
          attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
          attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
          peak_bytes_per_second, 1000ULL * attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)},
         attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0,
         attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) != 0});
  }
  return devices;
}

void* Driver::CurrentContext() const {
  void* context = nullptr;
  Call("cuCtxGetCurrent", &context);
  return context;
}

int Driver::InEachContext(void* also, const std::function<int()>& fn) const {
  // Or these calls would invalidate a stream capture on another thread.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  Call("cuThreadExchangeStreamCaptureMode", &mode);
  int first_failure = 0;
  const auto visit = [&](void* context) {
    if (first_failure == 0 && Call("cuCtxSetCurrent", context) == CUDA_SUCCESS)
      first_failure = fn();
    Call("cuCtxSetCurrent", CUcontext{});
  };
  int count = 0;
  Call("cuDeviceGetCount", &count);
  for (CUdevice device = 0; device < count; ++device) {
    unsigned flags = 0;
    int active = 0;
    void* primary = nullptr;
    // Retaining one that is not active would make it.
    Call("cuDevicePrimaryCtxGetState", device, &flags, &active);
    if (active == 0 || Call("cuDevicePrimaryCtxRetain", &primary, device) != CUDA_SUCCESS) continue;
    visit(primary);
    Call("cuDevicePrimaryCtxRelease_v2", device);
    if (primary == also) also = nullptr;
  }
  if (also != nullptr) visit(also);
  return first_failure;
}

std::vector<Gap> UnifiedMemoryLimits(const std::vector<DeviceFacts>& devices) {
  const bool any_faulting = std::any_of(devices.begin(), devices.end(),
                                        [](const DeviceFacts& d) { return d.concurrent_managed; });
  std::vector<Gap> gaps;
  for (const DeviceFacts& device : devices) {
    const std::string name = "Device " + std::to_string(device.info.id);
    if (!device.concurrent_managed) {
      gaps.push_back({kUmSources,
                      any_faulting ? CoverageState::kPartial : CoverageState::kUnavailable,
                      name + " has no concurrent managed access, as is usual under WSL2, so it "
                             "reports no Unified Memory events.",
                      "To see migrations, run on native Linux."});
    } else if (device.coherent) {
      gaps.push_back(
          {kUmSources, CoverageState::kPartial,
           name + " shares the CPU's page tables, as on Grace Hopper. It can reach host memory "
                  "without a fault or a migration, and such access is not counted.",
           "Compare kernel times instead."});
    }
  }
  return gaps;
}

}  // namespace gpuprof::impl
