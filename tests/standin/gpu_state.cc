// NVML, and the part of the driver that Repeat and Compare call between runs.

#include "tests/standin/gpu_state.h"

#include <cuda.h>
#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <utility>

#include "tests/standin/state.h"

namespace standin {
namespace {

constexpr char kBusId[] = "0000:04:00.0";

// As nvml.h has nvmlProcessInfo_t.
struct ListedProcess {
  unsigned pid;
  unsigned long long used_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

std::atomic<unsigned long long> clock_reasons{0x1};
std::atomic<std::size_t> bytes_flushed{0};
std::mutex processes_mutex;
std::vector<unsigned> compute_processes = {4242};
std::vector<unsigned> graphics_processes;

int ListProcesses(const std::vector<unsigned>& ids, unsigned* count, ListedProcess* out) {
  constexpr int kInsufficientSize = 7;
  const std::lock_guard lock(processes_mutex);
  if (std::exchange(*count, static_cast<unsigned>(ids.size())) < ids.size())
    return kInsufficientSize;
  for (const unsigned id : ids) *out++ = {id, 1 << 20, ~0U, ~0U};
  return 0;
}

}  // namespace

void InstallNvml() {
  if (dlopen((Folder("nvml") + "/libnvidia-ml.so.1").c_str(), RTLD_NOW) == nullptr) std::abort();
}

void SetClockReasons(unsigned long long bits) { clock_reasons = bits; }

void SetProcesses(std::vector<unsigned> compute, std::vector<unsigned> graphics) {
  const std::lock_guard lock(processes_mutex);
  compute_processes = std::move(compute);
  graphics_processes = std::move(graphics);
}

std::size_t BytesFlushed() { return bytes_flushed; }

}  // namespace standin

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

int nvmlInit_v2() { return standin::Enter(__func__); }
const char* nvmlErrorString(int result) { return result == 3 ? "Not Supported" : "Unknown Error"; }
int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, void** device) {
  constexpr int kNotFound = 6;
  *device = &standin::clock_reasons;
  return std::string_view(bus_id) == standin::kBusId ? 0 : kNotFound;
}
int nvmlDeviceGetCurrentClocksEventReasons(void*, unsigned long long* bits) {
  *bits = standin::clock_reasons;
  return standin::Enter(__func__);
}
int nvmlDeviceGetComputeRunningProcesses_v3(void*, unsigned* count, standin::ListedProcess* out) {
  return standin::ListProcesses(standin::compute_processes, count, out);
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(void*, unsigned* count, standin::ListedProcess* out) {
  return standin::ListProcesses(standin::graphics_processes, count, out);
}

CUresult cuDeviceGetPCIBusId(char* bus_id, int size, CUdevice) {
  std::snprintf(bus_id, static_cast<std::size_t>(size), "%s", standin::kBusId);
  return CUDA_SUCCESS;
}
CUresult cuCtxGetId(CUcontext, unsigned long long* id) {
  *id = standin::CurrentContextId();
  return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext) { return static_cast<CUresult>(standin::Enter(__func__)); }
CUresult cuCtxPopCurrent(CUcontext*) { return static_cast<CUresult>(standin::Enter(__func__)); }
CUresult cuMemsetD8Async(CUdeviceptr, unsigned char, size_t bytes, CUstream) {
  standin::Submit({0, bytes, "cudaMemsetAsync"});
  standin::bytes_flushed += bytes;
  return CUDA_SUCCESS;
}
CUresult cuStreamQuery(CUstream) { return static_cast<CUresult>(standin::Enter(__func__)); }
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
