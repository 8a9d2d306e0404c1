#include "lib/record/cupti/probe.h"

#include <cuda.h>

#include <cstring>
#include <vector>

#include "lib/record/cupti/driver.h"

namespace gpuprof::impl {
namespace {

// Adds 1 to the word that its argument points to.
constexpr char kPtx[] = R"(
.version 7.0
.target sm_52
.address_size 64
.visible .entry gpuprof_probe(.param .u64 word) {
  .reg .u64 %address;
  .reg .u32 %value;
  ld.param.u64 %address, [word];
  ld.u32 %value, [%address];
  add.u32 %value, %value, 1;
  st.u32 [%address], %value;
  ret;
})";

}  // namespace

Result<ProbeRun> RunProbeWorkload() {
  const Result<Driver> driver = Driver::Load();
  if (!driver.ok()) return driver.status();
  Status status = driver->Initialize();
  const auto call = [&](const char* name, auto... args) {
    const int result = status.ok() ? driver->Call(name, args...) : 0;
    if (result == CUDA_SUCCESS) return;
    status = {StatusCode::kUnsupported,
              "CUDA itself does not work: " + driver->DescribeFailure(name, result),
              "Check with nvidia-smi that the GPU has free memory and is not in exclusive use."};
  };
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUdeviceptr memory = 0;
  ProbeRun run;
  const auto launch = [&] {
    void* arguments[] = {&memory};
    call("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, CUstream{}, &arguments[0],
         static_cast<void**>(nullptr));
    call("cuCtxSynchronize");
    call("cuMemFree_v2", memory);
    ++run.kernels;
  };
  call("cuDevicePrimaryCtxRetain", &context, CUdevice{0});
  call("cuCtxSetCurrent", context);
  call("cuModuleLoadData", &module, &kPtx[0]);
  call("cuModuleGetFunction", &kernel, module, &kProbeKernel[0]);
  call("cuMemAlloc_v2", &memory, kProbeBytes);
  const std::vector<char> zeros(kProbeBytes);
  call("cuMemcpyHtoD_v2", memory, zeros.data(), kProbeBytes);
  launch();

  // Managed memory on a nearly full GPU can hang it.
  constexpr std::size_t kSpareBytes = 256 << 20;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  call("cuMemGetInfo_v2", &free_bytes, &total_bytes);
  run.managed =
      status.ok() && free_bytes > kSpareBytes &&
      driver->Call("cuMemAllocManaged", &memory, kProbeBytes, CU_MEM_ATTACH_GLOBAL) == CUDA_SUCCESS;
  if (run.managed) {
    std::memset(reinterpret_cast<void*>(memory), 1, kProbeBytes);
    launch();
  }
  if (!status.ok()) return status;
  return run;
}

}  // namespace gpuprof::impl
