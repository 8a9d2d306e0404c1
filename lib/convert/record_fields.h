// The one list of each record's fields, from which dump's lines and the tables' columns follow.
// docs/export.md documents them. A field has one type wherever it appears, and none ever changes.
//
// `out` takes the fields in order, each with its key:
//
//   Add      a whole number, a bool, or three numbers; an optional one may be absent
//   Real     a double
//   Name     text that lasts as long as the model does; empty if absent
//   Text     text that may last only for the call; empty if absent
//   Address  an optional 64-bit address, which is written as hex text
#pragma once

#include <gpuprof/coverage.h>
#include <gpuprof/records.h>

#include <cstddef>
#include <optional>
#include <utility>

#include "lib/analyze/assessment.h"
#include "lib/analyze/provenance.h"
#include "lib/analyze/shape_names.h"
#include "lib/analyze/visit.h"
#include "lib/base/names.h"
#include "lib/format/sources.h"

namespace gpuprof::impl {

template <class T>
std::optional<T> UnlessZero(T number) {
  return number == 0 ? std::nullopt : std::optional(number);
}

template <class Out>
void ListFields(const SourceCoverage& source, Out& out) {
  out.Name("name", KeyOf(source.source));
  out.Name("state", NameOf(source.state));
  out.Add("lost", source.lost);
  out.Text("reason", source.reason);
  out.Text("remedy", source.remedy);
}

template <class Out>
void ListCommonFields(const Record& r, Out& out) {
  out.Name("host", r.host);
  out.Add("pid", r.pid);
  out.Add("rank", r.rank);
  out.Add("start_ns", r.start_ns);
  out.Add("duration_ns", r.duration_ns);
  out.Add("correlation", UnlessZero(r.correlation));
  out.Name("range", r.range);
}

template <class Out>
void ListWorkFields(const GpuRecord& r, Out& out) {
  ListCommonFields(r, out);
  out.Add("device", r.device);
  out.Add("stream", r.stream);
  out.Add("graph_node", UnlessZero(r.graph_node));
}

template <class Out>
void ListFields(const KernelRecord& r, Out& out) {
  ListWorkFields(r, out);
  out.Name("name", r.name);
  out.Name("mangled_name", r.mangled_name);
  out.Add("grid", r.grid);
  out.Add("block", r.block);
  out.Add("registers", r.registers);
  out.Add("static_shared_bytes", r.static_shared_bytes);
  out.Add("dynamic_shared_bytes", r.dynamic_shared_bytes);
}

template <class Out>
void ListFields(const CopyRecord& r, Out& out) {
  ListWorkFields(r, out);
  out.Add("bytes", r.bytes);
  out.Name("direction", KeyOf(r.direction));
  out.Name("source_memory", KeyOf(r.source));
  out.Name("memory", KeyOf(r.target));
}

template <class Out>
void ListFields(const MemsetRecord& r, Out& out) {
  ListWorkFields(r, out);
  out.Add("bytes", r.bytes);
  out.Add("value", r.value);
  out.Name("memory", KeyOf(r.target));
}

// The public record has no way to say that its result is unknown.
struct CallFields : ApiCallRecord {
  bool has_result = true;
};

template <class Out>
void ListFields(const CallFields& r, Out& out) {
  ListCommonFields(r, out);
  out.Name("name", r.name);
  out.Add("thread", r.thread);
  out.Add("result", r.has_result ? std::optional(r.result) : std::nullopt);
}

template <class Out>
void ListFields(const OsCallRecord& r, Out& out) {
  ListCommonFields(r, out);
  out.Name("name", r.name);
  out.Add("thread", r.thread);
}

template <class Out>
void ListFields(const SyncRecord& r, Out& out) {
  ListCommonFields(r, out);
  out.Name("name", r.type);
  out.Add("stream", r.stream);
}

template <class Out>
void ListFields(const AllocationRecord& r, Out& out) {
  ListCommonFields(r, out);
  out.Address("address", r.address);
  out.Add("bytes", r.bytes);
  out.Name("memory", KeyOf(r.kind));
  out.Add("device", r.device);
  out.Name("label", r.label);
}

template <class Out>
void ListFields(const UnifiedMemoryRecord& r, Out& out) {
  ListCommonFields(r, out);
  out.Name("name", r.type);
  out.Name("cause", r.cause);
  out.Address("address", r.address);
  out.Add("bytes", r.bytes);
  out.Add("faults", r.faults);
  out.Address("instruction", r.instruction);
  out.Name("label", r.label);
}

template <class Out>
void ListFields(const RangeRecord& r, Out& out) {
  ListCommonFields(r, out);
  out.Name("name", r.name);
  out.Name("domain", r.domain);
  out.Add("thread", r.thread);
  out.Add("number", r.number);
  out.Add("open", r.open);
  out.Add("declared_bytes", r.declared_bytes);
  out.Add("declared_flops", r.declared_flops);
}

template <class Out>
void ListFields(const MetricSampleRecord& r, Out& out) {
  ListCommonFields(r, out);
  out.Add("device", r.device);
  out.Name("name", r.name);
  out.Real("amount", r.value);
}

// A counter's name is made while its process is visited.
template <class Out>
void ListFields(const CounterRecord& r, Out& out) {
  ListCommonFields(r, out);
  out.Text("name", r.name);
  out.Real("amount", r.value);
}

template <class Out>
void ListFields(const StallRecord& r, Out& out) {
  ListCommonFields(r, out);
  out.Text("name", Demangle(r.mangled_name));
  out.Name("mangled_name", r.mangled_name);
  out.Name("file", r.file);
  out.Add("line", r.file.empty() ? std::nullopt : std::optional(r.line));
  out.Name("reason", r.reason);
  out.Add("samples", r.samples);
}

enum class RecordType {
  kKernel,
  kCopy,
  kMemset,
  kCall,
  kSync,
  kAllocation,
  kRelease,
  kUm,
  kRange,
  kMark,
  kOsCall,
  kMetricSample,
  kCounter,
  kStall,
};

struct RecordTypeRow {
  const char* key;    // dump's "type"
  const char* table;  // in Arrow and Parquet
  Kind kind;
  Sources sources;
};

// In the order of RecordType.
inline constexpr RecordTypeRow kRecordTypes[] = {
    {"kernel", "kernels", Kind::kKernel, Bit(Source::kKernels)},
    {"copy", "copies", Kind::kCopy, Bit(Source::kCopies)},
    {"memset", "memsets", Kind::kMemset, Bit(Source::kMemsets)},
    {"call", "calls", Kind::kCall, Bit(Source::kApiCalls)},
    {"sync", "syncs", Kind::kSync, Bit(Source::kSyncs)},
    {"allocation", "allocations", Kind::kAllocation, Bit(Source::kAllocations)},
    {"release", "releases", Kind::kAllocation, Bit(Source::kAllocations)},
    {"um", "um", Kind::kUm, kUmSources},
    {"range", "ranges", Kind::kRange, kRangeSources},
    {"mark", "marks", Kind::kRange, Bit(Source::kNvtx)},
    {"os_call", "os_calls", Kind::kOsCall, Bit(Source::kOsCalls)},
    {"metric_sample", "metric_samples", Kind::kMetricSample, Bit(Source::kGpuMetrics)},
    {"counter", "counters", Kind::kCounter, Bit(Source::kCounters)},
    {"stall", "stalls", Kind::kStall, Bit(Source::kHotLines)},
};

constexpr const RecordTypeRow& RowOf(RecordType type) {
  return kRecordTypes[static_cast<std::size_t>(type)];
}

// Calls sink(type, record) for each record.
template <class Sink>
class TypedVisitor final : public RecordVisitor {
 public:
  explicit TypedVisitor(Sink sink) : sink_(std::move(sink)) {}

  // `place` is set before each record.
  void Visit(const Selection& selection, RecordPlace& place,
             std::optional<Kind> only = std::nullopt) {
    place_ = &place;
    VisitSelection(selection, *this, place, only);
  }

  void OnKernel(const KernelRecord& r) override { sink_(RecordType::kKernel, r); }
  void OnCopy(const CopyRecord& r) override { sink_(RecordType::kCopy, r); }
  void OnMemset(const MemsetRecord& r) override { sink_(RecordType::kMemset, r); }
  void OnApiCall(const ApiCallRecord& r) override {
    sink_(RecordType::kCall, CallFields{r, place_->process->info.producer != kTorchProfiler});
  }
  void OnSync(const SyncRecord& r) override { sink_(RecordType::kSync, r); }
  void OnAllocation(const AllocationRecord& r) override {
    sink_(r.release ? RecordType::kRelease : RecordType::kAllocation, r);
  }
  void OnUnifiedMemory(const UnifiedMemoryRecord& r) override { sink_(RecordType::kUm, r); }
  void OnRange(const RangeRecord& r) override {
    sink_(r.mark ? RecordType::kMark : RecordType::kRange, r);
  }
  void OnOsCall(const OsCallRecord& r) override { sink_(RecordType::kOsCall, r); }
  void OnMetricSample(const MetricSampleRecord& r) override { sink_(RecordType::kMetricSample, r); }
  void OnCounter(const CounterRecord& r) override { sink_(RecordType::kCounter, r); }
  void OnStall(const StallRecord& r) override { sink_(RecordType::kStall, r); }

  // With empty records, from which the sink can learn each type's fields.
  void VisitOneOfEachType() {
    sink_(RecordType::kKernel, KernelRecord{});
    sink_(RecordType::kCopy, CopyRecord{});
    sink_(RecordType::kMemset, MemsetRecord{});
    sink_(RecordType::kCall, CallFields{});
    sink_(RecordType::kSync, SyncRecord{});
    sink_(RecordType::kAllocation, AllocationRecord{});
    sink_(RecordType::kRelease, AllocationRecord{});
    sink_(RecordType::kUm, UnifiedMemoryRecord{});
    sink_(RecordType::kRange, RangeRecord{});
    sink_(RecordType::kMark, RangeRecord{});
    sink_(RecordType::kOsCall, OsCallRecord{});
    sink_(RecordType::kMetricSample, MetricSampleRecord{});
    sink_(RecordType::kCounter, CounterRecord{});
    sink_(RecordType::kStall, StallRecord{});
  }

 private:
  Sink sink_;
  const RecordPlace* place_ = nullptr;
};

}  // namespace gpuprof::impl
