#include "lib/convert/json_lines.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/assessment.h"
#include "lib/analyze/slices.h"
#include "lib/analyze/visit.h"
#include "lib/base/text.h"
#include "lib/convert/exporters.h"
#include "lib/convert/record_fields.h"

namespace gpuprof::impl {
namespace {

// Takes the fields of record_fields.h.
class JsonLine {
 public:
  explicit JsonLine(const char* type) : text_(absl::StrCat("{\"type\":\"", type, "\"")) {}

  template <class T>
  void Add(const char* key, T number) {
    Raw(key, absl::StrCat(number));
  }
  template <class T>
  void Add(const char* key, std::optional<T> number) {
    number ? Add(key, *number) : Raw(key, "null");
  }
  void Add(const char* key, bool value) { Raw(key, value ? "true" : "false"); }
  void Add(const char* key, const std::array<std::uint32_t, 3>& xyz) {
    Raw(key, absl::StrCat("[", absl::StrJoin(xyz, ","), "]"));
  }
  // Always with a point or an exponent, so that readers take the field for a float.
  void Real(const char* key, double number) {
    const std::string text = absl::StrFormat("%.15g", number);
    Raw(key, text.find_first_of(".e") == std::string::npos ? text + ".0" : text);
  }
  void Name(const char* key, std::string_view text) { Text(key, text); }
  void Text(const char* key, std::string_view text) {
    Raw(key, text.empty() ? "null" : JsonString(text));
  }
  void Address(const char* key, std::optional<std::uint64_t> address) {
    Text(key, address ? Hex(*address) : "");
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void Raw(const char* key, const std::string& json) {
    absl::StrAppend(&text_, ",\"", key, "\":", json);
  }

  std::string text_;
};

template <class R>
void WriteLine(const char* type, const R& record, std::ostream& out) {
  JsonLine line(type);
  ListFields(record, line);
  out << line.text() << "}\n";
}

// Returns whether any source has data.
bool WriteCoverageLines(const Selection& selection, std::ostream& out) {
  for (const SourceCoverage& source : ExportedCoverage(selection))
    WriteLine("coverage", source, out);
  return Assess(selection.model(), kAllSources).known();
}

Status WriteRecordLines(const Selection& selection, std::ostream& out) {
  TypedVisitor writer(
      [&](RecordType type, const auto& record) { WriteLine(RowOf(type).key, record, out); });
  RecordPlace place;
  writer.Visit(selection, place);
  return {};
}

}  // namespace

Status WriteJsonLines(const Trace& trace, const Filter& filter, std::ostream& out) {
  const Result<Selection> selection = Selection::Make(trace, filter);
  if (!selection.ok()) return selection.status();
  return WriteCoverageLines(*selection, out) ? WriteRecordLines(*selection, out) : Status();
}

Status WriteJsonLines(const UnreadTrace& trace, const Filter& filter, std::ostream& out) {
  const Result<Selection> whole = ForEachSlice(trace, filter, {});
  if (!whole.ok()) return whole.status();
  if (!WriteCoverageLines(*whole, out)) return {};
  if (whole->model().part.role != Part::Role::kOutline) return WriteRecordLines(*whole, out);
  const auto write = [&](const Selection& slice) { return WriteRecordLines(slice, out); };
  return WalkSlices(trace, filter, {write}).status();
}

}  // namespace gpuprof::impl
