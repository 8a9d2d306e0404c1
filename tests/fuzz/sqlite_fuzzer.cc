// The import of nsys's SQLite exports.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "lib/convert/nsys_import.h"
#include "tests/fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string path =
      std::filesystem::temp_directory_path() / ("gpuprof-fuzz-" + std::to_string(getpid()));
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  const auto segments = gpuprof::impl::ImportNsys(path, 1);
  for (const char* suffix : {"", "-wal", "-shm"}) unlink((path + suffix).c_str());
  if (segments.ok()) gpuprof::testing::Exercise(gpuprof::impl::Storage::MakeTrace(*segments));
  return 0;
}
