#include "lib/convert/export.h"

#include <gpuprof/summary.h>

#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/convert/excerpt.h"
#include "lib/convert/exporters.h"
#include "lib/convert/sqlite_trace.h"
#include "lib/convert/user_files.h"

namespace gpuprof {
namespace impl {
namespace {

Status Write(ExportFormat format, const Trace& trace, const Selection& selection,
             AtomicFile& file) {
  if (format == ExportFormat::kPerfetto) return ExportPerfetto(selection, file);
  if (format == ExportFormat::kChromeJson) return ExportChromeJson(selection, file);
  Status tables = ExportNsys(selection, file);
  if (!tables.ok() || selection.filtered()) return tables;
  return EmbedTrace(trace, file);
}

}  // namespace

Result<ExportFormat> ExportFormatOf(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  if (extension == ".pftrace") return ExportFormat::kPerfetto;
  if (extension == ".json") return ExportFormat::kChromeJson;
  if (extension == ".sqlite") return ExportFormat::kSqlite;
  if (extension == ".gpuprof") return ExportFormat::kNative;
  return Status(StatusCode::kInvalidArgument,
                path.empty() ? "No output was named."
                             : "The extension of " + Quoted(path) + " names no format.",
                "Name a .pftrace, .json, .sqlite or .gpuprof file.");
}

Status ExportTrace(const Trace& trace, const Filter& filter, const std::string& path,
                   const std::function<void(const std::string&)>& on_temporary) {
  const Result<ExportFormat> format = ExportFormatOf(path);
  if (!format.ok()) return format.status();
  const Result<Selection> selection = Selection::Make(trace, filter);
  if (!selection.ok()) return selection.status();
  if (!selection->model().status.ok()) return selection->model().status;
  if (*format == ExportFormat::kNative)
    return (selection->filtered() ? ExcerptOf(*selection) : trace).Save(path);
  AtomicFile file(path);
  if (!file.status().ok()) return file.status();
  if (on_temporary) on_temporary(file.temporary_path());
  const Status written = Write(*format, trace, *selection, file);
  return written.ok() ? file.Commit() : written;
}

}  // namespace impl

Status Export(const Trace& trace, const std::string& path, const Filter& filter) {
  return impl::Guarded([&] { return impl::ExportTrace(trace, filter, path); });
}

}  // namespace gpuprof
