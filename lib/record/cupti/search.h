// Finds CUPTI libraries without loading them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuprof::impl {

struct CuptiFile {
  std::string path;
  int major_version = 0;  // from its name; 0 if that does not tell
  bool mapped = false;    // this process has loaded it already
};

// Those that are mapped, then those beside the application's CUDA runtime, on LD_LIBRARY_PATH, and
// in CUDA_HOME, CUDA_PATH, CONDA_PREFIX and the usual toolkit folders.
std::vector<CuptiFile> FindCupti();

// The paths to try for this driver, best first. Bare names leave the search to the loader.
std::vector<std::string> RankCupti(const std::vector<CuptiFile>& files, int driver_major);

// 13 for ".../libcupti.so.13.0" with the stem "libcupti"; 0 for other files.
int MajorFromName(std::string_view path, std::string_view stem);

}  // namespace gpuprof::impl
