#include "lib/convert/import.h"

#include "lib/analyze/load.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/convert/nsys_import.h"
#include "lib/symbolize/symbolizer.h"

namespace gpuprof {
namespace impl {

Result<Trace> LoadAnyTraces(const std::vector<std::string>& paths, const ImportOptions& options) {
  DecodeHooks hooks;
  if (!options.symbols_folder.empty()) hooks.resolver = MakeResolver(options.symbols_folder);
  hooks.progress = options.progress;
  ForeignFormats foreign;
  foreign.recognizes = [](std::string_view head, bool regular) {
    return regular && StartsWith(head, kSqliteMagic);
  };
  foreign.convert = [&](const File& file, std::string_view /*head*/) {
    return ImportNsys(file.path(), options.zstd_level);
  };
  return LoadFiles(paths, foreign, hooks);
}

}  // namespace impl

Result<Trace> Load(const std::vector<std::string>& paths) {
  return impl::Guarded([&] { return impl::LoadAnyTraces(paths); });
}

}  // namespace gpuprof
