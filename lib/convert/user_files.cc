#include "lib/convert/user_files.h"

#include <fcntl.h>

#include <filesystem>
#include <iostream>

#include "absl/strings/ascii.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/format/schema.h"
#include "lib/report/people_text.h"
#include "lib/report/render.h"

namespace gpuprof::impl {

namespace fs = std::filesystem;

std::string ExtensionOf(const std::string& path) {
  return absl::AsciiStrToLower(fs::path(path).extension().string());
}

Status CheckNotAnInput(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code error;
    if (fs::equivalent(output, input, error))
      return {StatusCode::kInvalidArgument, "The output " + Quoted(output) + " is also an input.",
              "Choose another name."};
  }
  return {};
}

Status CheckNotATrace(const std::string& output, const char* remedy) {
  std::error_code error;
  if (!fs::is_regular_file(output, error)) return {};
  const Result<std::shared_ptr<File>> file = File::Open(output, O_RDONLY);
  if (!file.ok()) return {};
  std::string head(kFrameStart.size(), '\0');
  const Status read = (*file)->ReadAt(0, head.size(), head.data());
  if (!read.ok() || head != kFrameStart) return {};
  return {StatusCode::kInvalidArgument,
          "The output " + Quoted(output) + " holds a trace, which would be lost.", remedy};
}

Status CheckTextOutput(const std::string& output, const std::vector<std::string>& inputs) {
  if (Status distinct = CheckNotAnInput(output, inputs); !distinct.ok()) return distinct;
  const std::string extension = ExtensionOf(output);
  if (extension == ".gpuprof" || extension == ".sqlite" || extension == ".nsys-rep") {
    return {StatusCode::kInvalidArgument,
            "A report is text, and " + Quoted(output) + " is named like a trace.",
            "Choose another name, or use `gpuprof export`."};
  }
  return CheckNotATrace(output, "Choose another name.");
}

Result<std::string> ReadText(const std::string& path, std::size_t limit) {
  const Result<std::shared_ptr<File>> file =
      File::Open(path == "-" ? "/dev/stdin" : path, O_RDONLY);
  if (!file.ok()) return file.status();
  return (*file)->ReadAll(limit);
}

Status WriteText(const std::string& path, std::string_view text) {
  if (path == "-") {
    std::cout << text;
    return {};
  }
  AtomicFile file(path, AtomicFile::Readers::kAsUsual);
  file.Write(text);
  return file.Commit();
}

Status WriteReport(const Report& report, const Style& style, const std::string& path,
                   const std::function<void(const std::string&)>& on_temporary) {
  if (style.format == Format::kCsv || style.format == Format::kTsv) {
    for (const std::string& note : report.notes) std::cerr << note << '\n';
    for (const Table& table : report.tables) {
      for (const std::string& note : table.notes) std::cerr << table.name << ": " << note << '\n';
    }
    for (const Finding& finding : report.findings)
      std::cerr << "finding: " << finding.evidence << ' ' << finding.fix << " ("
                << HeadlineOf(finding) << ")\n";
  }
  if (path.empty() || path == "-") {
    RenderTo(report, style, [](std::string_view piece) { std::cout << piece; });
    return {};
  }
  AtomicFile file(path, AtomicFile::Readers::kAsUsual);
  if (!file.status().ok()) return file.status();
  if (on_temporary) on_temporary(file.temporary_path());
  RenderTo(report, style, [&](std::string_view piece) { file.Write(piece); });
  return file.Commit();
}

}  // namespace gpuprof::impl
