// Writes a trace in the format that a file's extension names.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/status.h>
#include <gpuprof/trace.h>

#include <functional>
#include <string>

namespace gpuprof::impl {

enum class ExportFormat { kPerfetto, kChromeJson, kSqlite, kNative };

Result<ExportFormat> ExportFormatOf(const std::string& path);

// The file appears whole or not at all. `on_temporary` is told of the file that is written
// meanwhile, for a caller that would remove it on a signal.
Status ExportTrace(const Trace& trace, const Filter& filter, const std::string& path,
                   const std::function<void(const std::string&)>& on_temporary = {});

}  // namespace gpuprof::impl
