#include "lib/record/bench/nvml.h"

#include <dlfcn.h>

#include <algorithm>
#include <utility>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// These few are declared here, since toolkits are often installed without nvml.h.
constexpr int kNvmlSuccess = 0;
constexpr int kNvmlInsufficientSize = 7;
constexpr int kNvmlFunctionNotFound = 13;
struct NvmlProcess {
  unsigned pid;
  unsigned long long memory_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};
constexpr std::pair<unsigned long long, const char*> kNvmlThrottleBits[] = {
    {0x04, "its power cap"},
    {0x08, "a hardware slowdown"},
    {0x20 | 0x40, "its temperature"},
    {0x80, "the power brake"},
};

class NvmlGpu {
 public:
  static Result<NvmlGpu> Find(const std::string& bus_id) {
    NvmlGpu gpu;
    // Never closed or shut down, since starting it again can take seconds.
    gpu.library_ = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (gpu.library_ == nullptr) {
      return Status(StatusCode::kUnsupported, "NVML was not found (" + Printable(dlerror()) + ").",
                    "It comes with the driver; a container needs the utility capability.");
    }
    static const int started = gpu.Call("nvmlInit_v2");
    if (started != kNvmlSuccess) return gpu.Failure("start", started);
    const int found = gpu.Call("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &gpu.device_);
    if (found != kNvmlSuccess) return gpu.Failure("find the GPU", found);
    return gpu;
  }

  [[nodiscard]] Result<unsigned long long> ThrottleBits() const {
    unsigned long long bits = 0;
    int result = Call("nvmlDeviceGetCurrentClocksEventReasons", device_, &bits);
    if (result == kNvmlFunctionNotFound)  // its name before driver 535
      result = Call("nvmlDeviceGetCurrentClocksThrottleReasons", device_, &bits);
    if (result != kNvmlSuccess) return Failure("tell whether the GPU is throttled", result);
    return bits;
  }

  // The ids are the host's, which in a container are not those that getpid gives.
  [[nodiscard]] Result<std::vector<unsigned>> ProcessIds(const char* function) const {
    std::vector<NvmlProcess> processes;
    unsigned count = 32;
    int result = kNvmlInsufficientSize;
    for (int tries = 0; tries < 2 && result == kNvmlInsufficientSize; ++tries) {
      processes.resize(count *= 2);
      result = Call(function, device_, &count, processes.data());
    }
    if (result != kNvmlSuccess) return Failure("list the GPU's processes", result);
    processes.resize(std::min<std::size_t>(count, processes.size()));
    std::vector<unsigned> ids;
    ids.reserve(processes.size());
    for (const NvmlProcess& process : processes) ids.push_back(process.pid);
    return ids;
  }

 private:
  template <class... Args>
  int Call(const char* name, Args... args) const {
    const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(library_, name));
    return function == nullptr ? kNvmlFunctionNotFound : function(args...);
  }

  [[nodiscard]] Status Failure(const std::string& task, int result) const {
    const auto describe =
        reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
    const std::string why = describe == nullptr ? "error" : Printable(describe(result));
    return {StatusCode::kUnsupported,
            "NVML could not " + task + ": " + why + " (" + std::to_string(result) + ").",
            "See whether nvidia-smi can."};
  }

  void* library_ = nullptr;
  void* device_ = nullptr;
};

}  // namespace

Result<std::vector<std::string>> ThrottleCauses(const std::string& bus_id) {
  const Result<NvmlGpu> gpu = NvmlGpu::Find(bus_id);
  if (!gpu.ok()) return gpu.status();
  const Result<unsigned long long> bits = gpu->ThrottleBits();
  if (!bits.ok()) return bits.status();
  std::vector<std::string> causes;
  for (const auto& [mask, cause] : kNvmlThrottleBits) {
    if ((*bits & mask) != 0) causes.emplace_back(cause);
  }
  return causes;
}

Result<std::size_t> OtherProcessCount(const std::string& bus_id) {
  const Result<NvmlGpu> gpu = NvmlGpu::Find(bus_id);
  if (!gpu.ok()) return gpu.status();
  const auto compute = gpu->ProcessIds("nvmlDeviceGetComputeRunningProcesses_v3");
  if (!compute.ok()) return compute.status();
  // Under MPS, that list has only the server, and this one its clients. A GPU that has no MPS or no
  // graphics may refuse to list them.
  const auto clients = gpu->ProcessIds("nvmlDeviceGetMPSComputeRunningProcesses_v3");
  const auto graphics = gpu->ProcessIds("nvmlDeviceGetGraphicsRunningProcesses_v3");
  const std::size_t computing = std::max(compute->size(), clients->size());
  if (computing == 0) {
    return Status(StatusCode::kUnsupported,
                  "NVML does not list even this process on the GPU, so it may hide others too.",
                  "In a container, share the host's process ids (docker run --pid=host).");
  }
  const auto only_draws = [&](unsigned id) {
    return std::find(compute->begin(), compute->end(), id) == compute->end();
  };
  const auto drawing = std::count_if(graphics->begin(), graphics->end(), only_draws);
  return computing - 1 + static_cast<std::size_t>(drawing);
}

}  // namespace gpuprof::impl
