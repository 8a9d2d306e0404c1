#include "lib/convert/nsys_diagnostics.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

using Meaning = NsysDiagnostic::Meaning;

enum Severity { kWarningSeverity = 2, kErrorSeverity = 3 };
// For each set of sources and each meaning. One is enough for the state; more only add words.
constexpr std::size_t kMaxQuoted = 3;

bool ContainsAny(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return Contains(text, part); });
}

// The texts here and below are in lower case.
Sources SubjectOf(std::string_view text) {
  // gpuprof reads none of these.
  if (ContainsAny(text, {"backtrace", "payload", "counter", "metrics"})) return 0;
  if (ContainsAny(text, {"unified memory", "uvm"})) return kUmSources;
  if (ContainsAny(text, {"cuda", "cupti"})) return kCuptiSources & kOriginalSources;
  return Contains(text, "nvtx") ? Bit(Source::kNvtx) : 0;
}

bool TellsOfLoss(std::string_view text) {
  if (ContainsAny(text, {"dropped: 0.", "dropped 0 "})) return false;
  return ContainsAny(text, {"not all ", "dropped", "be missing", " lost", "incomplete", "overflow",
                            "cannot allocate", "cannot be traced", "trace is not supported",
                            "tracing is not supported on nvidia"});
}

std::string CauseOf(std::string_view text) {
  if (StartsWith(text, "Not all CUDA events"))
    return "nsys warned that it may not have collected all CUDA events.";
  if (StartsWith(text, "Not all NVTX events"))
    return "nsys warned that it may not have collected all NVTX events.";
  return "nsys reported: " + Shorten(Printable(text), 400) + (text.back() == '.' ? "" : ".");
}

}  // namespace

std::vector<NsysDiagnostic> ReadNsysDiagnostics(Database& database) {
  std::map<std::pair<Meaning, Sources>, std::vector<std::string>, std::greater<>> causes;
  database.ForEach("DIAGNOSTIC_EVENT", {}, [&](const Database::Row& row) {
    const std::string_view text = row.Text("text");
    const std::string lower = absl::AsciiStrToLower(std::string(text));
    const Sources sources = SubjectOf(lower);
    const std::int64_t severity = row.Number("severity");
    const bool loss = severity == kErrorSeverity || TellsOfLoss(lower);
    if (sources == 0 || (!loss && severity != kWarningSeverity)) return;
    std::vector<std::string>& known = causes[{loss ? Meaning::kLoss : Meaning::kWarning, sources}];
    const std::string cause = CauseOf(text);
    if (known.size() < kMaxQuoted && std::count(known.begin(), known.end(), cause) == 0)
      known.push_back(cause);
  });
  std::vector<NsysDiagnostic> diagnostics;
  for (const auto& [key, texts] : causes) {
    for (const std::string& cause : texts) diagnostics.push_back({key.second, key.first, cause});
  }
  return diagnostics;
}

}  // namespace gpuprof::impl
