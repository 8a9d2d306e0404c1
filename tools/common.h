// The flags that subcommands share.
#pragma once

#include <gpuprof/summary.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/analyze/load.h"
#include "tools/command.h"

namespace gpuprof::impl {

// Prints the error on one line, and returns kMistake.
int Fail(const Status& status);

// Of the terminal at `fd`; or else $COLUMNS, or 120.
std::size_t TerminalWidth(int fd);

struct InputFlags {
  std::vector<std::string> paths;
  std::string symbols;

  void Define(Flags& flags);
  // Reading it shows progress on a terminal.
  [[nodiscard]] Result<UnreadTrace> Open(int zstd_level = 1) const;
  // All of it, or of a large trace only what the filter's time needs.
  [[nodiscard]] Result<Trace> LoadFor(const Filter& filter, int zstd_level = 1) const;
  [[nodiscard]] Result<Trace> Load(int zstd_level = 1) const;
};

struct RangeFlags {
  std::string range, skip, count;
  std::optional<std::string> during;  // "" stands for --range's

  void Define(Flags& flags, const char* range_help = "Only work launched inside a matching range");
  [[nodiscard]] Result<Filter> Parse() const;
};

struct FilterFlags {
  RangeFlags ranges;
  std::string time, kernel, device, stream, thread, label;

  void Define(Flags& flags);
  [[nodiscard]] Result<Filter> Parse() const;
};

struct OutputFlags {
  std::string format, path, time_unit, width;

  void Define(Flags& flags);
  // Without -f, the format follows -o's extension.
  [[nodiscard]] Result<Style> Parse() const;
};

// A whole number; nothing if `text` is empty.
Result<std::optional<std::int64_t>> ParseWholeFlag(const char* flag, const std::string& text);

}  // namespace gpuprof::impl
