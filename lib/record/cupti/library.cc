#include "lib/record/cupti/library.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/record/cupti/search.h"

namespace gpuprof::impl {
namespace {

constexpr char kChooseAnother[] =
    "Install the CUPTI of a CUDA toolkit, 12.1 or later, that fits the driver and the GPU, and "
    "name it in GPUPROF_CUPTI.";

struct Meaning {
  int result;
  StatusCode code;
  const char* cause;
  const char* remedy;
};

// By number, since older headers lack some of the names.
constexpr char kAskForAccess[] =
    "Run as root, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0.";
constexpr char kAskForVgpu[] = "Ask the host's administrator to enable profiling for this vGPU.";
constexpr Meaning kMeanings[] = {
    {2, StatusCode::kVersionMismatch,
     "CUPTI does not know this GPU, which is newer or older than it supports.", kChooseAnother},
    {8, StatusCode::kResourceExhausted, "CUPTI ran out of memory.",
     "Free some host or GPU memory."},
    {15, StatusCode::kVersionMismatch,
     "CUPTI could not attach to the driver, which is usually older than it needs.",
     "Upgrade the driver, or name an older CUPTI in GPUPROF_CUPTI."},
    {27, StatusCode::kUnsupported, "CUPTI does not support this on this system.", kChooseAnother},
    {28, StatusCode::kUnsupported, "This platform has no Unified Memory profiling.",
     "To see migrations, run on native x86-64 Linux."},
    {29, StatusCode::kUnsupported, "This GPU has no Unified Memory profiling.",
     "To see migrations, run on a GPU that takes page faults."},
    {30, StatusCode::kUnsupported,
     "Unified Memory profiling needs peer access between all visible GPUs.",
     "Show the program one GPU with CUDA_VISIBLE_DEVICES."},
    {31, StatusCode::kUnsupported, "Unified Memory profiling does not work under MPS.",
     "Run without MPS."},
    {33, StatusCode::kUnsupported, "This virtual GPU does not allow tracing.", kAskForVgpu},
    {35, StatusCode::kUnsupported, "This user may not profile the GPU.", kAskForAccess},
    {39, StatusCode::kBusy, "Another profiler holds CUPTI.",
     "Run without it: CUPTI serves one tool at a time."},
    {40, StatusCode::kUnsupported, "This virtual GPU does not allow tracing.", kAskForVgpu},
    {41, StatusCode::kUnsupported, "Confidential computing does not allow tracing.",
     "Put the GPU in devtools mode."},
    {42, StatusCode::kUnsupported, "Mining cards cannot be traced.", "Use another GPU."},
    {43, StatusCode::kUnsupported, "CUPTI does not support this on a MIG device.",
     "Use a whole GPU, or a newer CUPTI."},
    {45, StatusCode::kUnsupported, "CUPTI does not support this under WSL.",
     "Upgrade the Windows driver, or run on native Linux."},
};

std::string Soname(const link_map& module) {
  const char* strings = nullptr;
  const ElfW(Dyn)* soname = nullptr;
  for (const ElfW(Dyn)* entry = module.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_SONAME) soname = entry;
    if (entry->d_tag != DT_STRTAB) continue;
    const ElfW(Addr) address = entry->d_un.d_ptr;  // which not every loader relocates
    strings =
        reinterpret_cast<const char*>(address < module.l_addr ? address + module.l_addr : address);
  }
  return strings != nullptr && soname != nullptr ? strings + soname->d_un.d_val : "";
}

Status Mismatch(const std::string& path, const std::string& version, const Driver& driver) {
  return {StatusCode::kVersionMismatch,
          "CUPTI " + version + " at " + Quoted(path) +
              " does not fit: gpuprof needs CUPTI 12.1 or later, and none newer than the driver, "
              "which is for CUDA " +
              driver.version() + ".",
          kChooseAnother};
}

Result<CuptiLibrary> LoadChecked(const Driver& driver, const std::string& path) {
  const auto fits = [&](int version) { return version >= 12 && version <= driver.major_version(); };
  if (const int named = MajorFromName(path, "libcupti"); named != 0 && !fits(named)) {
    return Mismatch(path, std::to_string(named), driver);
  }
  Result<CuptiLibrary> library = CuptiLibrary::Open(path);
  if (!library.ok()) return library;
  if (library->major_version != 0 && !fits(library->major_version)) {
    return Mismatch(library->path, std::to_string(library->major_version), driver);
  }
  library->driver_text = "driver for CUDA " + driver.version();
  if (Status got = library->Check(library->GetVersion(&library->version), "cuptiGetVersion");
      !got.ok())
    return got;
  // 12.1 reports 18, as 11.8 does, so only the soname tells them apart. 12.0 reports 19.
  if (library->version >= kCupti13_0)
    library->major_version = static_cast<int>(library->version / 10000);
  if (library->major_version == 0) library->major_version = library->version > 18 ? 12 : 11;
  if (!fits(library->major_version) || library->version == 19 || library->version < 18) {
    return Mismatch(library->path, library->VersionText(), driver);
  }
  return library;
}

}  // namespace

Result<CuptiLibrary> CuptiLibrary::Open(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  link_map* module = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, &module) != 0) {
    return Status(StatusCode::kNoCupti, "CUPTI could not be loaded (" + Printable(dlerror()) + ").",
                  kChooseAnother);
  }
  CuptiLibrary library;
  library.path = module->l_name;
  library.major_version = MajorFromName(Soname(*module), "libcupti");
  const auto find = [&](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(handle, name));
    return function != nullptr;
  };
#define GPUPROF_FIND(Name)                                                            \
  if (!find(library.Name, "cupti" #Name)) {                                           \
    return Status(StatusCode::kNoCupti,                                               \
                  Quoted(path) + " is not a CUPTI library: it lacks cupti" #Name ".", \
                  kChooseAnother);                                                    \
  }
  GPUPROF_CUPTI_FUNCTIONS(GPUPROF_FIND)
#undef GPUPROF_FIND
  find(library.get_graph_node_id, "cuptiGetGraphNodeId");
  find(library.get_graph_exec_id, "cuptiGetGraphExecId");
  find(library.enable_runtime_api, "cuptiActivityEnableRuntimeApi");
  find(library.enable_driver_api, "cuptiActivityEnableDriverApi");
  find(library.subscribe_v2, "cuptiSubscribe_v2");
  return library;
}

Result<CuptiLibrary> CuptiLibrary::Load(const Driver& driver, const std::string& path) {
  if (!path.empty()) return LoadChecked(driver, path);
  const std::vector<CuptiFile> files = FindCupti();
  Status first_failure;
  for (const std::string& candidate : RankCupti(files, driver.major_version())) {
    Result<CuptiLibrary> library = LoadChecked(driver, candidate);
    if (library.ok()) return library;
    const bool only_a_guess =
        library.status().code() == StatusCode::kNoCupti && !Contains(candidate, "/");
    if (first_failure.ok() && !only_a_guess) first_failure = library.status();
  }
  if (!first_failure.ok()) return first_failure;
  if (!files.empty())
    return Mismatch(files[0].path, std::to_string(files[0].major_version), driver);
  return Status(
      StatusCode::kNoCupti,
      "No CUPTI library was found for the driver, which is for CUDA " + driver.version() + ".",
      kChooseAnother);
}

std::string CuptiLibrary::VersionText() const {
  if (version >= kCupti13_0) {
    return std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
           std::to_string(version % 100);
  }
  if (major_version < 12 || version < 18)
    return "11 or older (API " + std::to_string(version) + ")";
  if (version <= 19) return version == 18 ? "12.1" : "12.0";
  return "12." + std::to_string(version <= 24 ? version - 18 : version <= 26 ? 8 : 9);
}

Status CuptiLibrary::Check(CUptiResult result, const char* call) const {
  if (result == CUPTI_SUCCESS) return {};
  const auto* known =
      std::find_if(std::begin(kMeanings), std::end(kMeanings),
                   [&](const Meaning& m) { return m.result == static_cast<int>(result); });
  const Meaning meaning =
      known != std::end(kMeanings)
          ? *known
          : Meaning{0, StatusCode::kInternal, "CUPTI failed.",
                    "Run `gpuprof doctor`, or name another CUPTI in GPUPROF_CUPTI."};
  return {meaning.code, meaning.cause + (" " + Evidence(result, call)), meaning.remedy};
}

std::string CuptiLibrary::Evidence(CUptiResult result, const char* call) const {
  const char* name = nullptr;
  GetResultString(result, &name);
  return std::string(call) + " returned " + (name == nullptr ? "an error" : name) + " (" +
         std::to_string(result) + "); CUPTI " + VersionText() + " at " + Quoted(path) + ", " +
         driver_text + ".";
}

}  // namespace gpuprof::impl
