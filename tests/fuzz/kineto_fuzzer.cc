// The import of torch.profiler's JSON, gzipped or not.

#include <fcntl.h>

#include <string_view>

#include "lib/convert/imported_process.h"
#include "lib/convert/kineto_import.h"
#include "tests/fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gpuprof::impl;
  static const auto nothing_more = File::Open("/dev/null", O_RDONLY);
  const std::string_view head(reinterpret_cast<const char*>(data), size);
  if (!LooksLikeKineto(head)) return 0;
  Allowance memory = AllowanceForImports();
  const auto segments = ImportKineto(**nothing_more, head, 1, memory);
  if (segments.ok()) gpuprof::testing::Exercise(Storage::MakeTrace(*segments));
  return 0;
}
