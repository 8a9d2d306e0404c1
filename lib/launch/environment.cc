#include "lib/launch/environment.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "lib/base/environment.h"
#include "lib/base/text.h"

namespace gpuprof::impl {

namespace fs = std::filesystem;

namespace {

Result<std::string> InstalledLibrary(const char* name) {
  std::error_code error;
  const fs::path prefix = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  std::string library = prefix / "lib/gpuprof" / name;
  if (fs::exists(library, error)) return library;
  return Status(StatusCode::kFileError, "The recorder is not at " + Quoted(library) + ".",
                "Keep bin/ and lib/ together, as they were installed.");
}

void AppendToVariable(const char* variable, const std::string& entry) {
  const std::string before = Env(variable);
  setenv(variable, (before.empty() ? entry : before + ":" + entry).c_str(), 1);
}

}  // namespace

Status PreloadOsCallWrappers() {
  const Result<std::string> library = InstalledLibrary("libgpuprof_osrt.so");
  if (!library.ok()) return library.status();
  if (library->find_first_of(" :") != std::string::npos) {
    return {StatusCode::kUnsupported,
            "LD_PRELOAD cannot name " + Quoted(*library) + ", whose path has a space or a colon.",
            "Install gpuprof elsewhere, or leave out --osrt."};
  }
  AppendToVariable("LD_PRELOAD", *library);
  // Or a program that was built with AddressSanitizer would refuse to start.
  AppendToVariable("ASAN_OPTIONS", "verify_asan_link_order=0");
  return {};
}

Status InjectRecorder() {
  const Result<std::string> library = InstalledLibrary("libgpuprof.so");
  if (!library.ok()) return library.status();
  if (const std::string other = Env(kCudaInjectionVariable); !other.empty()) {
    return {StatusCode::kBusy,
            "Another profiler holds CUPTI: CUDA is already told to load " + Quoted(other) + ".",
            "Run without it, or unset CUDA_INJECTION64_PATH."};
  }
  setenv(kCudaInjectionVariable, library->c_str(), 1);
  setenv(kNvtxInjectionVariable, library->c_str(), 1);
  return {};
}

Status RunLog::Open() {
  constexpr char kName[] = "gpuprof-run";  // the recorder knows it by this
  const int fd = memfd_create(kName, MFD_CLOEXEC);
  if (fd < 0) return FileError("make", kName, errno);
  file_ = std::make_unique<File>(fd, kName);
  // By path, since launchers close the descriptors that they do not know.
  std::error_code error;
  const fs::path path = fs::canonical("/proc/self", error) / "fd" / std::to_string(fd);
  setenv(kRunLogVariable, path.c_str(), 1);
  return {};
}

std::vector<std::string> RunLog::Paths() const {
  const std::string entries = *file_->ReadAll(SIZE_MAX - 1);
  std::vector<std::string> paths;
  for (const auto entry : absl::StrSplit(entries, '\0', absl::SkipEmpty())) {
    std::string path(entry);
    const bool withdrawn = path[0] == '-';
    if (withdrawn || path[0] == '+') path.erase(0, 1);
    const auto known = std::find(paths.begin(), paths.end(), path);
    if (withdrawn && known != paths.end())
      paths.erase(known);
    else if (!withdrawn && known == paths.end())
      paths.push_back(path);
  }
  return paths;
}

}  // namespace gpuprof::impl
