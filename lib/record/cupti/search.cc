#include "lib/record/cupti/search.h"

#include <cuda.h>
#include <glob.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <set>
#include <sstream>

#include "lib/base/environment.h"
#include "lib/base/text.h"
#include "lib/format/modules.h"

namespace gpuprof::impl {
namespace {

std::vector<std::string> Glob(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

void AppendFoldersOf(const char* variable, std::vector<std::string>& folders) {
  std::istringstream list(Env(variable));
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.push_back(folder);
  }
}

// Those of NVIDIA's wheels, which the Python package lists: only it knows where Python looks.
std::vector<std::string> WheelFolders() {
  std::vector<std::string> folders;
  AppendFoldersOf("GPUPROF_INTERNAL_WHEEL_FOLDERS", folders);
  return folders;
}

std::vector<std::string> Folders(const std::vector<ModuleInfo>& modules) {
  std::vector<std::string> folders;
  for (const ModuleInfo& module : modules) {
    if (MajorFromName(module.path, "libcudart") == 0) continue;
    // In a toolkit, and in NVIDIA's Python packages.
    const std::string folder = std::filesystem::path(module.path).parent_path();
    folders.insert(folders.end(),
                   {folder, folder + "/../extras/CUPTI/lib64", folder + "/../../cuda_cupti/lib"});
  }
  for (const std::string& folder : WheelFolders()) folders.push_back(folder);
  AppendFoldersOf("LD_LIBRARY_PATH", folders);
  for (const std::string& root :
       {Env("CUDA_HOME"), Env("CUDA_PATH"), Env("CONDA_PREFIX"), std::string(GPUPROF_TOOLKIT_ROOT),
        std::string("/usr/local/cuda*"), std::string("/opt/cuda")}) {
    if (root.empty()) continue;
    for (const char* below : {"/lib64", "/lib", "/extras/CUPTI/lib64", "/targets/*/lib"})
      folders.push_back(root + below);
  }
  folders.emplace_back("/usr/lib/*-linux-gnu");
  return folders;
}

// The CUDA version that the application was built for, as far as one can tell.
int ApplicationMajor() {
  for (const ModuleInfo& module : LoadedModules()) {
    if (const int version = MajorFromName(module.path, "libcudart")) return version;
  }
  // A framework that is imported later brings the runtime of its wheels.
  for (const std::string& folder : WheelFolders()) {
    for (const std::string& path : Glob(folder + "/libcupti.so.*")) {
      if (const int version = MajorFromName(path, "libcupti")) return version;
    }
  }
  return CUDA_VERSION / 1000;
}

}  // namespace

int MajorFromName(std::string_view path, std::string_view stem) {
  const std::string_view name = FileName(path);
  const std::size_t at = name.find(".so.");
  int version = 0;
  if (StartsWith(name, stem) && at != std::string_view::npos) {
    std::from_chars(name.data() + at + 4, name.data() + name.size(), version);
  }
  return version < 100 ? version : 0;  // libcupti.so.2025.3.1 is named after its release date
}

std::vector<CuptiFile> FindCupti() {
  std::vector<CuptiFile> files;
  std::set<std::filesystem::path> seen;
  const auto add = [&](const std::string& path, bool mapped) {
    const int version = MajorFromName(path, "libcupti");
    std::error_code error;
    if ((mapped || version != 0) &&
        seen.insert(std::filesystem::weakly_canonical(path, error)).second) {
      files.push_back({path, version, mapped});
    }
  };
  const std::vector<ModuleInfo> modules = LoadedModules();
  for (const ModuleInfo& module : modules) {
    const std::string_view name = FileName(module.path);
    if (StartsWith(name, "libcupti.") || StartsWith(name, "libcupti-")) add(module.path, true);
  }
  for (const std::string& folder : Folders(modules)) {
    for (const std::string& path : Glob(folder + "/libcupti.so.*")) add(path, false);
  }
  return files;
}

std::vector<std::string> RankCupti(const std::vector<CuptiFile>& files, int driver_major) {
  // A second CUPTI would not know of the first one's clients, so one that is mapped is the only
  // choice.
  if (!files.empty() && files.front().mapped) return {files.front().path};
  std::vector<int> majors = {std::clamp(ApplicationMajor(), 12, driver_major)};
  for (int version = driver_major; version >= 12; --version) {
    if (version != majors.front()) majors.push_back(version);
  }
  std::vector<std::string> paths;
  for (const int version : majors) {
    for (const CuptiFile& file : files) {
      if (file.major_version == version) paths.push_back(file.path);
    }
    paths.push_back("libcupti.so." + std::to_string(version));
  }
  return paths;
}

}  // namespace gpuprof::impl
