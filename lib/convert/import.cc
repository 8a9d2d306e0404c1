#include "lib/convert/import.h"

#include "lib/analyze/load.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/convert/distinct_files.h"
#include "lib/convert/imported_process.h"
#include "lib/convert/kineto_import.h"
#include "lib/convert/nsys_import.h"
#include "lib/convert/nvprof_import.h"
#include "lib/symbolize/symbolizer.h"

namespace gpuprof {
namespace impl {
namespace {

Result<std::vector<Segment>> ImportSqlite(const std::string& path, int level, Allowance& memory) {
  if (Database database(path, path, false); IsNvprof(database))
    return ImportNvprof(database, path, level, memory);
  return ImportNsys(path, level);
}

// All but their conversion.
ForeignFormats FormatsToList() {
  ForeignFormats foreign;
  foreign.recognizes = [](std::string_view head, bool regular) {
    return StartsWith(head, kSqliteMagic) ? regular : LooksLikeKineto(head);
  };
  foreign.distinct = DistinctFiles;
  return foreign;
}

}  // namespace

Result<std::vector<std::string>> ListAnyTraces(const std::vector<std::string>& paths) {
  return ListFiles(paths, FormatsToList());
}

Result<UnreadTrace> OpenAnyTraces(const std::vector<std::string>& paths,
                                  const ImportOptions& options) {
  DecodeHooks hooks;
  if (!options.symbols_folder.empty()) hooks.resolver = MakeResolver(options.symbols_folder);
  hooks.progress = options.progress;
  ForeignFormats foreign = FormatsToList();
  Allowance memory = AllowanceForImports();
  foreign.convert = [&](const File& file, std::string_view head) {
    if (StartsWith(head, kSqliteMagic))
      return ImportSqlite(file.path(), options.zstd_level, memory);
    return ImportKineto(file, head, options.zstd_level, memory);
  };
  const Result<Trace> trace = OpenFiles(paths, foreign);
  if (!trace.ok()) return trace.status();
  return UnreadTrace{*trace, hooks};
}

Result<Trace> LoadAnyTraces(const std::vector<std::string>& paths, const ImportOptions& options) {
  const Result<UnreadTrace> unread = OpenAnyTraces(paths, options);
  return unread.ok() ? ReadWhole(*unread) : unread.status();
}

}  // namespace impl

Result<Trace> Load(const std::vector<std::string>& paths) {
  return impl::Guarded([&] { return impl::LoadAnyTraces(paths); });
}

}  // namespace gpuprof
