// The import of nvprof's SQLite files.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "lib/convert/imported_process.h"
#include "lib/convert/nvprof_import.h"
#include "tests/fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gpuprof::impl;
  const std::string path =
      std::filesystem::temp_directory_path() / ("gpuprof-fuzz-" + std::to_string(getpid()));
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  const auto segments = [&] {
    Database database(path, path, false);
    Allowance memory = AllowanceForImports();
    return ImportNvprof(database, path, 1, memory);
  }();
  for (const char* suffix : {"", "-wal", "-shm"}) unlink((path + suffix).c_str());
  if (segments.ok()) gpuprof::testing::Exercise(Storage::MakeTrace(*segments));
  return 0;
}
