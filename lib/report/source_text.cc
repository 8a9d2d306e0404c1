#include "lib/report/source_text.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "lib/base/file.h"

namespace gpuprof::impl {

// A trace can name any path, such as that of a pipe or a device, which must not even be opened.
SourceText::Contents SourceText::Read(const std::string& path) {
  constexpr off_t kMostBytes = 16 << 20;
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return {};
  if (facts.st_size == 0 || facts.st_size > kMostBytes) return {};
  const Result<std::shared_ptr<File>> file = File::Open(path, O_RDONLY | O_NONBLOCK);
  if (!file.ok()) return {};
  const Result<std::string> text = (*file)->ReadAll(kMostBytes);
  if (!text.ok()) return {};
  return {absl::StrSplit(*text, '\n'), std::int64_t{facts.st_mtim.tv_sec} * 1'000'000'000};
}

std::optional<std::string> SourceText::Line(const std::string& path, std::uint64_t line) {
  constexpr std::size_t kMostShown = 200;
  const auto [file, added] = files_.try_emplace(path);
  if (added) file->second = Read(path);
  const std::vector<std::string>& lines = file->second.lines;
  if (line == 0 || line > lines.size()) return std::nullopt;
  return std::string(absl::StripAsciiWhitespace(lines[line - 1]).substr(0, kMostShown));
}

std::vector<std::string> SourceText::ChangedSince(std::int64_t wall_ns) const {
  std::vector<std::string> changed;
  for (const auto& [path, contents] : files_) {
    if (contents.written_ns > wall_ns) changed.push_back(path);
  }
  return changed;
}

}  // namespace gpuprof::impl
