// The text of source lines, from the files that are at hand where a trace is read.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuprof::impl {

class SourceText {
 public:
  // Without its indentation. Nothing unless `path` is a regular file that has the line.
  std::optional<std::string> Line(const std::string& path, std::uint64_t line);
  // The files that were read and have been written since this time on the wall clock.
  [[nodiscard]] std::vector<std::string> ChangedSince(std::int64_t wall_ns) const;

 private:
  struct Contents {
    std::vector<std::string> lines;
    std::int64_t written_ns = 0;
  };
  static Contents Read(const std::string& path);

  std::map<std::string, Contents> files_;
};

}  // namespace gpuprof::impl
