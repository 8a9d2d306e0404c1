#include "tools/common.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <iostream>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/events.h"
#include "lib/analyze/slices.h"
#include "lib/base/environment.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/convert/import.h"
#include "lib/convert/user_files.h"

namespace gpuprof::impl {
namespace {

namespace fs = std::filesystem;

template <class T>
Result<T> Choose(const char* what, const std::string& word,
                 std::initializer_list<std::pair<const char*, T>> choices) {
  std::vector<std::string> names;
  for (const auto& [name, value] : choices) {
    if (absl::AsciiStrToLower(word) == name) return value;
    names.emplace_back(name);
  }
  return Status(StatusCode::kInvalidArgument,
                std::string("There is no ") + what + " " + Quoted(word) + ".",
                "Choose from " + absl::StrJoin(names, ", ") + ".");
}

const char* FormatImpliedBy(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  if (extension == ".csv") return "csv";
  if (extension == ".tsv") return "tsv";
  if (extension == ".json") return "json";
  return extension == ".md" ? "markdown" : "column";
}

// nsys reads a bare number as nanoseconds and our options as seconds, so it needs its unit.
std::optional<std::int64_t> ParseTimeWithUnit(const std::string& text, std::int64_t if_empty) {
  if (text.empty()) return if_empty;
  const bool has_unit = absl::ascii_isalpha(static_cast<unsigned char>(text.back()));
  if (!has_unit && text != "0") return std::nullopt;
  return ParseNanoseconds(text);
}

// One file that is read in a moment shows no progress.
class ProgressLine {
 public:
  explicit ProgressLine(bool at_once) : at_once_(at_once) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Clear(); }
  void Show(std::uint64_t done, std::uint64_t total) {
    if (done == total) return Clear();
    const auto percent = static_cast<int>(100 * done / total);
    const bool slow = std::chrono::steady_clock::now() - began_ >= std::chrono::milliseconds(300);
    if (percent == shown_ || !(at_once_ || slow)) return;
    shown_ = percent;
    std::cerr << "\rReading traces: " << percent << "%\033[K";
  }

 private:
  void Clear() {
    if (std::exchange(shown_, -1) >= 0) std::cerr << "\r\033[K";
  }

  bool at_once_;
  int shown_ = -1;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

}  // namespace

int Fail(const Status& status) {
  std::cerr << "gpuprof: " << status << '\n';
  return kMistake;
}

int Command::Refuse(const Status& mistake) { return Fail(mistake); }

std::size_t TerminalWidth(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  return static_cast<std::size_t>(ParseCount(Env("COLUMNS")).value_or(120));
}

Result<std::optional<std::int64_t>> ParseWholeFlag(const char* flag, const std::string& text) {
  const std::optional<std::int64_t> number = ParseCount(text);
  if (number || text.empty()) return number;
  return Status(StatusCode::kInvalidArgument,
                std::string(flag) + " cannot be " + Quoted(text) + ".", "Give a whole number.");
}

void InputFlags::Define(Flags& flags) {
  flags.List("TRACE", "", paths,
             "A .gpuprof file, a folder, or a trace of nsys (.sqlite), torch.profiler or nvprof");
  flags.Text("--symbols", "DIR", symbols,
             "Where to look for the program and its libraries, if they have moved");
}

Result<UnreadTrace> InputFlags::Open(int zstd_level) const {
  std::error_code error;
  const bool one_file = paths.size() == 1 && !fs::is_directory(paths[0], error);
  ImportOptions options{symbols, zstd_level, {}};
  if (isatty(STDERR_FILENO) != 0) {
    const auto line = std::make_shared<ProgressLine>(!one_file);
    options.progress = [line](std::uint64_t done, std::uint64_t total) { line->Show(done, total); };
  }
  return OpenAnyTraces(paths, options);
}

Result<Trace> InputFlags::LoadFor(const Filter& filter, int zstd_level) const {
  const Result<UnreadTrace> unread = Open(zstd_level);
  return unread.ok() ? ReadFor(*unread, filter) : unread.status();
}

Result<Trace> InputFlags::Load(int zstd_level) const {
  const Result<UnreadTrace> unread = Open(zstd_level);
  return unread.ok() ? ReadWhole(*unread) : unread.status();
}

void RangeFlags::Define(Flags& flags, const char* range_help) {
  flags.Text("--range", "GLOB", range, range_help);
  flags.OptionalText("--during", "GLOB", during,
                     "Only what any thread launched while a matching range was open; without a "
                     "value, that of --range");
  flags.Text("--skip", "N", skip, "Leave out the first N instances of the range");
  flags.Text("--count", "N", count, "Keep at most N instances, after those that are skipped");
}

Result<Filter> RangeFlags::Parse() const {
  const auto skipped = ParseWholeFlag("--skip", skip);
  const auto counted = ParseWholeFlag("--count", count);
  if (!skipped.ok()) return skipped.status();
  if (!counted.ok()) return counted.status();
  if (*counted == 0)
    return Status(StatusCode::kInvalidArgument, "--count 0 would keep nothing.", "Give 1 or more.");
  const bool during_range = during && during->empty();
  if (during_range && range.empty()) {
    return Status(StatusCode::kInvalidArgument, "--during names no range.",
                  "Give --during NAME, or --range NAME --during.");
  }
  if ((*skipped || *counted) && range.empty() && !during) {
    return Status(StatusCode::kInvalidArgument,
                  std::string(*skipped ? "--skip" : "--count") + " counts instances of a range.",
                  "Name it with --range or --during.");
  }
  Filter filter;
  if (during) filter.During(during_range ? range : *during);
  if (!range.empty() && !during_range) filter.In(range);
  if (*skipped) filter.Skip(**skipped);
  if (*counted) filter.Count(**counted);
  return filter;
}

void FilterFlags::Define(Flags& flags) {
  ranges.Define(flags);
  flags.Text(
      "--time", "FROM/TO", time,
      "Only what overlaps this time since the start, such as 1.5s/2s; either side may be empty");
  flags.Text("--kernel", "GLOB", kernel, "Of the kernels, only those that match");
  flags.Text("--device", "N", device, "Of the GPU work, only this device's");
  flags.Text("--stream", "N", stream, "Of the GPU work, only this stream's");
  flags.Text("--thread", "GLOB", thread, "Only what the thread of this name or id did or launched");
  flags.Text("--of", "GLOB", label,
             "Of the allocations and Unified Memory events, only those with a matching label");
}

Result<Filter> FilterFlags::Parse() const {
  const Result<Filter> by_range = ranges.Parse();
  if (!by_range.ok()) return by_range.status();
  Filter filter = *by_range;
  if (!time.empty()) {
    const std::size_t slash = time.find('/');
    const auto from = ParseTimeWithUnit(time.substr(0, slash), 0);
    const auto to = ParseTimeWithUnit(time.substr(slash + 1), kEndOfTime);
    if (slash == std::string::npos || !from || !to)
      return Status(StatusCode::kInvalidArgument, "--time cannot be " + Quoted(time) + ".",
                    "Give two times with their units, such as 500ms/2s.");
    filter.Between(std::chrono::nanoseconds(*from), std::chrono::nanoseconds(*to));
  }
  if (!thread.empty()) filter.OnThread(thread);
  if (!label.empty()) filter.Of(label);
  if (!kernel.empty()) filter.Kernel(kernel);
  const auto device_id = ParseWholeFlag("--device", device);
  const auto stream_id = ParseWholeFlag("--stream", stream);
  if (!device_id.ok()) return device_id.status();
  if (!stream_id.ok()) return stream_id.status();
  if (*device_id) filter.OnDevice(**device_id);
  if (*stream_id) filter.OnStream(**stream_id);
  return filter;
}

void OutputFlags::Define(Flags& flags) {
  flags.Text("-f,--format", "FORMAT", format,
             "column (the default), table, csv, tsv, json or markdown");
  flags.Text("-o,--output", "FILE", path, "Write here instead of standard output");
  flags.Text("--timeunit", "UNIT", time_unit,
             "ns, us, ms or sec; otherwise ns, and readable units in the summary");
  flags.Text("--width", "N", width,
             "Fit this many characters instead of the terminal; 0 for no limit");
}

Result<Style> OutputFlags::Parse() const {
  const std::string format_name = format.empty() ? FormatImpliedBy(path) : format;
  const Result<Format> chosen = Choose<Format>("format", format_name,
                                               {{"column", Format::kColumn},
                                                {"table", Format::kTable},
                                                {"csv", Format::kCsv},
                                                {"tsv", Format::kTsv},
                                                {"json", Format::kJson},
                                                {"markdown", Format::kMarkdown}});
  const Result<TimeUnit> unit = Choose<TimeUnit>("time unit", time_unit.empty() ? "ns" : time_unit,
                                                 {{"ns", TimeUnit::kNanoseconds},
                                                  {"us", TimeUnit::kMicroseconds},
                                                  {"ms", TimeUnit::kMilliseconds},
                                                  {"sec", TimeUnit::kSeconds},
                                                  {"s", TimeUnit::kSeconds}});
  const auto columns = ParseWholeFlag("--width", width);
  for (const Status& status : {chosen.status(), unit.status(), columns.status()}) {
    if (!status.ok()) return status;
  }
  return Style{*chosen, *unit,
               *columns ? static_cast<std::size_t>(**columns)
                        : TerminalWidth(path.empty() ? STDOUT_FILENO : -1)};
}

}  // namespace gpuprof::impl
