// The files that a user names on the command line. A mistyped output name must not destroy an input
// or a recording.
#pragma once

#include <gpuprof/summary.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuprof::impl {

// In lower case, with its dot.
std::string ExtensionOf(const std::string& path);

Status CheckNotAnInput(const std::string& output, const std::vector<std::string>& inputs);

// Fails if `output` holds a trace, whatever its name.
Status CheckNotATrace(const std::string& output, const char* remedy);

// For a report: both of those, and it may not be named like a trace either.
Status CheckTextOutput(const std::string& output, const std::vector<std::string>& inputs);

// "-" is standard input. It stops reading once it has more than `limit` bytes.
Result<std::string> ReadText(const std::string& path, std::size_t limit);

// Whole or not at all; "-" is standard output.
Status WriteText(const std::string& path, std::string_view text);

// To standard output if `path` is empty or "-". CSV and TSV have no place for notes and findings,
// so those go to standard error. `on_temporary` is told of the file that will become `path`.
Status WriteReport(const Report& report, const Style& style, const std::string& path,
                   const std::function<void(const std::string&)>& on_temporary = {});

}  // namespace gpuprof::impl
