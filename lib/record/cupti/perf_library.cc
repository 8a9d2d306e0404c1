#include "lib/record/cupti/perf_library.h"

#include <dlfcn.h>

#include <filesystem>
#include <system_error>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// No result of CUPTI's has this number.
constexpr auto kNoSuchFunction = static_cast<CUptiResult>(998);

struct CounterFailure {
  int result;
  StatusCode code;
  const char* cause;
  const char* remedy;
};

// What results mean when they come from the counters. The others mean what they do in tracing.
constexpr char kUseAnotherGpu[] = "Use another GPU, or name a newer CUPTI in GPUPROF_CUPTI.";
constexpr char kEnableInVgpu[] = "Ask the host's administrator to enable profiling for this vGPU.";
constexpr CounterFailure kCounterFailures[] = {
    {2, StatusCode::kUnsupported, "CUPTI cannot read this GPU's counters.", kUseAnotherGpu},
    {15, StatusCode::kVersionMismatch,
     "CUPTI could not start the libraries that read the GPU's counters.",
     "Put libnvperf_host.so and libnvperf_target.so of the same release beside it; conda has them "
     "in cuda-cupti-dev."},
    {26, StatusCode::kBusy, "Another tool has the GPU's counters, which serve one at a time.",
     "End ncu, nsys or the other gpuprof, or pause DCGM with `dcgmi profile --pause`."},
    {27, StatusCode::kUnsupported, "This GPU cannot count that, or not all of it together.",
     kUseAnotherGpu},
    {33, StatusCode::kUnsupported, "This virtual GPU keeps its counters to itself.", kEnableInVgpu},
    {35, StatusCode::kUnsupported, "This user lacks the privilege to read the GPU's counters.",
     "Run as root or with CAP_SYS_ADMIN (docker run --cap-add SYS_ADMIN), or load the nvidia "
     "module with NVreg_RestrictProfilingToAdminUsers=0."},
    {40, StatusCode::kUnsupported, "This virtual GPU keeps its counters to itself.", kEnableInVgpu},
    {41, StatusCode::kUnsupported, "Confidential computing hides the GPU's counters.",
     "Put the GPU in devtools mode."},
    {42, StatusCode::kUnsupported, "Mining cards have no counters.", "Use another GPU."},
    {44, StatusCode::kUnsupported, "The counters cannot be read under SLI.", "Turn SLI off."},
};

// CUPTI loads these by their bare names, and may so get those of another release. It takes the
// ones that are loaded already. If there are none here, the loader may still find some.
void LoadNvperfBeside(const std::filesystem::path& cupti) {
  std::error_code ignored;
  const std::filesystem::path target = std::filesystem::canonical(cupti, ignored);
  for (const char* name : {"libnvperf_host.so", "libnvperf_target.so"}) {
    for (const std::filesystem::path& folder : {target.parent_path(), cupti.parent_path()}) {
      if (folder.empty()) continue;
      if (dlopen((folder / name).c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE) != nullptr) break;
    }
  }
}

}  // namespace

Result<std::shared_ptr<const PerfLibrary>> PerfLibrary::Open(const CuptiLibrary& cupti) {
  void* handle = dlopen(cupti.path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
  if (handle == nullptr) {
    return Status(StatusCode::kNoCupti, "CUPTI is not loaded from " + Quoted(cupti.path) + ".",
                  "Run `gpuprof doctor`.");
  }
  LoadNvperfBeside(cupti.path);
  return std::make_shared<const PerfLibrary>(cupti, handle);
}

Status PerfLibrary::Initialize() const {
  perf_call::Initialize call;
  return Call(call);
}

Result<std::string> PerfLibrary::ChipName(std::uint32_t device) const {
  if (Status initialized = Initialize(); !initialized.ok()) return initialized;
  perf_call::ChipName call;
  call.device = device;
  if (Status named = Call(call); !named.ok()) return named;
  return std::string(call.chip == nullptr ? "" : call.chip);
}

void* PerfLibrary::Find(const char* function) const {
  {
    const MutexLock lock(mutex_);
    if (const auto known = found_.find(function); known != found_.end()) return known->second;
  }
  void* address = dlsym(handle_, function);
  const MutexLock lock(mutex_);
  found_.emplace(function, address);
  return address;
}

CUptiResult PerfLibrary::Invoke(const char* function, void* params) const {
  const auto call = reinterpret_cast<CUptiResult (*)(void*)>(Find(function));
  return call == nullptr ? kNoSuchFunction : call(params);
}

Status PerfLibrary::Has(const char* function) const {
  return Check(Find(function) == nullptr ? kNoSuchFunction : CUPTI_SUCCESS, function);
}

Status PerfLibrary::Check(CUptiResult result, const char* function) const {
  if (result == kNoSuchFunction) {
    return {StatusCode::kVersionMismatch,
            "CUPTI " + cupti_.VersionText() + " at " + Quoted(cupti_.path) +
                " is too old for the GPU's counters: it lacks " + function + ".",
            "Install the CUPTI of CUDA 12.6 Update 2 or later, and name it in GPUPROF_CUPTI."};
  }
  for (const CounterFailure& known : kCounterFailures) {
    if (known.result != static_cast<int>(result)) continue;
    return {known.code, known.cause + (" " + cupti_.Evidence(result, function)), known.remedy};
  }
  return cupti_.Check(result, function);
}

}  // namespace gpuprof::impl
