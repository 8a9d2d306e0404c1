#include "lib/convert/json_lines.h"

#include <gpuprof/records.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/assessment.h"
#include "lib/analyze/shape_names.h"
#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/convert/exporters.h"

namespace gpuprof::impl {
namespace {

// A field has one type on every line that has it, so that readers can infer one schema.
class JsonLine {
 public:
  JsonLine(std::ostream& out, const char* type)
      : out_(out), text_(absl::StrCat("{\"type\":\"", type, "\"")) {}
  JsonLine(std::ostream& out, const char* type, const Record& r) : JsonLine(out, type) {
    Text("host", r.host)
        .Add("pid", r.pid)
        .Add("rank", r.rank)
        .Add("start_ns", r.start_ns)
        .Add("duration_ns", r.duration_ns);
    Add("correlation", r.correlation == 0 ? std::nullopt : std::optional(r.correlation))
        .Text("range", r.range);
  }
  JsonLine(std::ostream& out, const char* type, const GpuRecord& r)
      : JsonLine(out, type, static_cast<const Record&>(r)) {
    Add("device", r.device)
        .Add("stream", r.stream)
        .Add("graph_node", r.graph_node == 0 ? std::nullopt : std::optional(r.graph_node));
  }

  template <class T>
  JsonLine& Add(const char* key, T number) {
    return Raw(key, absl::StrCat(number));
  }
  template <class T>
  JsonLine& Add(const char* key, std::optional<T> number) {
    return number ? Add(key, *number) : Raw(key, "null");
  }
  JsonLine& Add(const char* key, bool value) { return Raw(key, value ? "true" : "false"); }
  JsonLine& Add(const char* key, const std::array<std::uint32_t, 3>& xyz) {
    return Raw(key, absl::StrCat("[", absl::StrJoin(xyz, ","), "]"));
  }
  // Always with a point or an exponent, so that readers take the field for a float.
  JsonLine& Real(const char* key, double number) {
    const std::string text = absl::StrFormat("%.15g", number);
    return Raw(key, text.find_first_of(".e") == std::string::npos ? text + ".0" : text);
  }
  JsonLine& Text(const char* key, std::string_view text) {
    return Raw(key, text.empty() ? "null" : JsonString(text));
  }
  void Write() { out_ << text_ << "}\n"; }

 private:
  JsonLine& Raw(const char* key, const std::string& json) {
    absl::StrAppend(&text_, ",\"", key, "\":", json);
    return *this;
  }

  std::ostream& out_;
  std::string text_;
};

class JsonLinesWriter final : public RecordVisitor {
 public:
  explicit JsonLinesWriter(std::ostream& out) : out_(out) {}

  void OnKernel(const KernelRecord& r) override {
    JsonLine(out_, "kernel", r)
        .Text("name", r.name)
        .Text("mangled_name", r.mangled_name)
        .Add("grid", r.grid)
        .Add("block", r.block)
        .Add("registers", r.registers)
        .Add("static_shared_bytes", r.static_shared_bytes)
        .Add("dynamic_shared_bytes", r.dynamic_shared_bytes)
        .Write();
  }
  void OnCopy(const CopyRecord& r) override {
    JsonLine(out_, "copy", r)
        .Add("bytes", r.bytes)
        .Text("direction", KeyOf(r.direction))
        .Text("source_memory", KeyOf(r.source))
        .Text("memory", KeyOf(r.target))
        .Write();
  }
  void OnMemset(const MemsetRecord& r) override {
    JsonLine(out_, "memset", r)
        .Add("bytes", r.bytes)
        .Add("value", r.value)
        .Text("memory", KeyOf(r.target))
        .Write();
  }
  void OnApiCall(const ApiCallRecord& r) override {
    JsonLine(out_, "call", r)
        .Text("name", r.name)
        .Add("thread", r.thread)
        .Add("result", r.result)
        .Write();
  }
  void OnOsCall(const OsCallRecord& r) override {
    JsonLine(out_, "os_call", r).Text("name", r.name).Add("thread", r.thread).Write();
  }
  void OnSync(const SyncRecord& r) override {
    JsonLine(out_, "sync", r).Text("name", r.type).Add("stream", r.stream).Write();
  }
  void OnAllocation(const AllocationRecord& r) override {
    JsonLine(out_, r.release ? "release" : "allocation", r)
        .Text("address", Hex(r.address))
        .Add("bytes", r.bytes)
        .Text("memory", KeyOf(r.kind))
        .Add("device", r.device)
        .Text("label", r.label)
        .Write();
  }
  void OnUnifiedMemory(const UnifiedMemoryRecord& r) override {
    JsonLine(out_, "um", r)
        .Text("name", r.type)
        .Text("cause", r.cause)
        .Text("address", Hex(r.address))
        .Add("bytes", r.bytes)
        .Add("faults", r.faults)
        .Text("instruction", r.instruction ? Hex(*r.instruction) : "")
        .Text("label", r.label)
        .Write();
  }
  void OnRange(const RangeRecord& r) override {
    JsonLine(out_, r.mark ? "mark" : "range", r)
        .Text("name", r.name)
        .Text("domain", r.domain)
        .Add("thread", r.thread)
        .Add("number", r.number)
        .Add("open", r.open)
        .Write();
  }
  void OnMetricSample(const MetricSampleRecord& r) override {
    JsonLine(out_, "metric_sample", r)
        .Add("device", r.device)
        .Text("name", r.name)
        .Real("amount", r.value)
        .Write();
  }
  void OnCounter(const CounterRecord& r) override {
    JsonLine(out_, "counter", r).Text("name", r.name).Real("amount", r.value).Write();
  }
  void OnStall(const StallRecord& r) override {
    JsonLine(out_, "stall", r)
        .Text("name", Demangle(r.mangled_name))
        .Text("mangled_name", r.mangled_name)
        .Text("file", r.file)
        .Add("line", r.file.empty() ? std::nullopt : std::optional(r.line))
        .Text("reason", r.reason)
        .Add("samples", r.samples)
        .Write();
  }

 private:
  std::ostream& out_;
};

}  // namespace

Status WriteJsonLines(const Trace& trace, const Filter& filter, std::ostream& out) {
  const Result<Selection> selection = Selection::Make(trace, filter);
  if (!selection.ok()) return selection.status();
  for (const SourceCoverage& source : ExportedCoverage(*selection)) {
    JsonLine(out, "coverage")
        .Text("name", KeyOf(source.source))
        .Text("state", NameOf(source.state))
        .Add("lost", source.lost)
        .Text("reason", source.reason)
        .Text("remedy", source.remedy)
        .Write();
  }
  JsonLinesWriter writer(out);
  return Assess(selection->model(), kAllSources).known() ? Visit(trace, writer, filter) : Status();
}

}  // namespace gpuprof::impl
