#include "lib/symbolize/library_code.h"

#include <initializer_list>
#include <string>

#include "absl/strings/match.h"

namespace gpuprof::impl {
namespace {

using Globs = std::initializer_list<const char*>;

constexpr Globs kPlumbingModules = {
    "libcuda.so*", "libcudart*", "libcupti*",   "libgpuprof*", "libc.so*", "libc-*",  "ld-*",
    "libstdc++*",  "libc++*",    "libpthread*", "libgcc_s*",   "libgomp*", "libomp*", "libffi*",
    "libpython*",  "python",     "python?",     "python?.*",   "_ctypes*"};
constexpr Globs kLibraryModules = {"libcublas*",   "libcudnn*",    "libcufft*",    "libcurand*",
                                   "libcusolver*", "libcusparse*", "libcutensor*", "libnccl*",
                                   "libnpp*",      "libnvinfer*",  "libnvshmem*",  "libtorch*",
                                   "libc10*",      "libkokkos*",   "libmpi*"};
constexpr Globs kPackageFolders = {"/usr/lib/*.so*", "/usr/lib64/*.so*",  "/lib/*.so*",
                                   "/lib64/*.so*",   "*/site-packages/*", "*/dist-packages/*"};

constexpr Globs kPlumbingFiles = {"*/cuda_runtime.h", "*/cuda_runtime_api.h",
                                  "*/include/crt/*",  "*.stub.c",
                                  "*/include/c++/*",  "*/include/gpuprof/*"};
constexpr Globs kLibraryFiles = {"/usr/include/*",    "*/include/cccl/*", "*/include/thrust/*",
                                 "*/include/cub/*",   "*/include/cuda/*", "*/include/cutlass/*",
                                 "*/site-packages/*", "*/dist-packages/*"};

constexpr Globs kPlumbingFunctions = {"std::*",
                                      "__gnu_cxx::*",
                                      "__cuda*",
                                      "cudart::*",
                                      "libcudart_static_*",
                                      "__device_stub_*",
                                      "__wrapper__device_stub_*",
                                      "_start",
                                      "__libc_*"};
constexpr Globs kLibraryFunctions = {"thrust::*", "cub::*", "cuda::*", "cutlass::*", "Kokkos::*",
                                     "RAJA::*",   "rmm::*", "at::*",   "c10::*",     "torch::*"};

// The runtime is often linked into the program. Programs have a cudaCheck or cudaInit of their own
// too, so this goes by the words that the runtime's functions begin with.
bool IsRuntimeFunction(std::string_view name) {
  static constexpr Globs kRuntimeFunctions = {"cudaMalloc*", "cudaFree*",   "cudaMem*",
                                              "cudaHost*",   "cudaLaunch*", "cudaStream*",
                                              "cudaEvent*",  "cudaGraph*",  "cudaDeviceSynchronize",
                                              "cudaFunc*"};
  return MatchesAnyGlob(kRuntimeFunctions, name);
}

}  // namespace

Author AuthorOfModule(std::string_view path) {
  if (MatchesAnyGlob(kPlumbingModules, FileName(path))) return Author::kPlumbing;
  const bool is_library =
      MatchesAnyGlob(kLibraryModules, FileName(path)) || MatchesAnyGlob(kPackageFolders, path);
  return is_library ? Author::kLibrary : Author::kUser;
}

bool IsOffsetInLibrary(const CodeLocation& frame) {
  const std::size_t plus = frame.function.rfind("+0x");
  return plus != std::string::npos &&
         AuthorOfModule(frame.function.substr(0, plus)) != Author::kUser;
}

KernelName NameOfFunction(const CodeLocation& frame) {
  // Unlike a kernel's, it may go on after its parameters: " const", " [clone .isra.0]".
  std::string name = frame.function.substr(0, frame.function.find(" [clone "));
  constexpr std::string_view kConst = " const";
  if (absl::EndsWith(name, std::string(kConst))) name.resize(name.size() - kConst.size());
  return KernelName::Of(name, name);
}

Author AuthorOf(const CodeLocation& frame) {
  const std::string function = NameOfFunction(frame).qualified;
  if (MatchesAnyGlob(kPlumbingFiles, frame.file) || MatchesAnyGlob(kPlumbingFunctions, function))
    return Author::kPlumbing;
  if (frame.file.empty() && IsRuntimeFunction(function)) return Author::kPlumbing;
  const bool is_library =
      MatchesAnyGlob(kLibraryFiles, frame.file) || MatchesAnyGlob(kLibraryFunctions, function);
  return is_library ? Author::kLibrary : Author::kUser;
}

}  // namespace gpuprof::impl
