#include "tools/output_path.h"

#include <fcntl.h>

#include <filesystem>

#include "absl/strings/ascii.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

namespace fs = std::filesystem;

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
  std::string head(kFrameStart.size(), '\0');
  if (!file.ok() || !(*file)->ReadAt(0, head.size(), head.data()).ok() || head != kFrameStart)
    return {};
  return {StatusCode::kInvalidArgument,
          "The output " + Quoted(output) + " holds a trace, which would be lost.", remedy};
}

Status CheckTextOutput(const std::string& output, const std::vector<std::string>& inputs) {
  if (Status distinct = CheckNotAnInput(output, inputs); !distinct.ok()) return distinct;
  const std::string extension = absl::AsciiStrToLower(fs::path(output).extension().string());
  if (extension == ".gpuprof" || extension == ".sqlite" || extension == ".nsys-rep") {
    return {StatusCode::kInvalidArgument,
            "A report is text, and " + Quoted(output) + " is named like a trace.",
            "Choose another name, or use `gpuprof export`."};
  }
  return CheckNotATrace(output, "Choose another name.");
}

}  // namespace gpuprof::impl
