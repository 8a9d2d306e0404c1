#include "lib/convert/import.h"

#include "lib/analyze/load.h"
#include "lib/base/guard.h"
#include "lib/convert/nsys_import.h"
#include "lib/symbolize/symbolizer.h"

namespace gpuprof {
namespace impl {

Result<Trace> LoadAnyTraces(const std::vector<std::string>& paths, const ImportOptions& options) {
  DecodeHooks hooks;
  if (!options.symbols_folder.empty()) hooks.resolver = MakeResolver(options.symbols_folder);
  hooks.progress = options.progress;
  const auto import = [&](const std::string& path) { return ImportNsys(path, options.zstd_level); };
  return LoadFiles(paths, import, hooks);
}

}  // namespace impl

Result<Trace> Load(const std::vector<std::string>& paths) {
  return impl::Guarded([&] { return impl::LoadAnyTraces(paths); });
}

}  // namespace gpuprof
