#include "lib/convert/kineto_import.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "lib/analyze/collectives.h"
#include "lib/analyze/events.h"
#include "lib/base/muted_calls.h"
#include "lib/base/text.h"
#include "lib/convert/imported_process.h"
#include "lib/convert/json_stream.h"
#include "lib/convert/kineto_event.h"
#include "lib/convert/kineto_header.h"

namespace gpuprof::impl {
namespace {

// Beside those that gpuprof mutes too. Of the driver's calls, Kineto keeps only a few.
constexpr std::string_view kMutedByKineto[] = {"cudaSetDevice", "cudaEventCreate",
                                               "cudaEventCreateWithFlags", "cudaEventRecord",
                                               "cudaEventDestroy"};

// What the events tell of one thread.
struct KinetoThread {
  std::string name;
  bool runs_backward = false;
  bool runs_steps = false;
};

class KinetoImporter final : public JsonHandler {
 public:
  KinetoImporter(int level, Allowance& memory) : process_(level, memory) {}

  void OnScalar(const JsonPath& path, const JsonScalar& value) override {
    const std::size_t depth = DepthOfEvents(path);
    if (depth == 0) return header_.Take(path, value);
    if (path.size() > depth) event_.Take(&path[depth], path.size() - depth, value);
  }

  void OnEnd(const JsonPath& path) override {
    if (path.empty() || path.size() != DepthOfEvents(path)) return;
    if (event_.phase == "X") AddSpan();
    if (event_.phase == "M") AddName();
    event_ = {};
  }

  Result<std::vector<Segment>> Finish(const std::string& path, const JsonDamage& damage) {
    if (process_.seen() == 0 && !damage.what.empty()) {
      return Status(StatusCode::kBadTrace,
                    absl::StrCat(Quoted(path), " ", damage.what, ", before its first record."),
                    "Copy or export it again.");
    }
    if (process_.seen() == 0 && !header_.is_kineto()) {
      return Status(StatusCode::kBadTrace,
                    Quoted(path) + " is in Chrome's trace format, but not from torch.profiler.",
                    "Open it in Perfetto.");
    }
    // Kineto files HIP's calls under CUDA's categories, where none would be known to wait or copy.
    if (has_hip_calls_) {
      return Status(StatusCode::kBadTrace,
                    Quoted(path) + " has HIP's calls, and gpuprof reads only traces of CUDA.",
                    "Open it in Perfetto.");
    }
    header_.Describe(process_.info);
    DescribeThreads();
    // A base that follows the events comes too late for their rows.
    if (header_.base_ns() && origin_ns_ == kStandInOrigin)
      process_.window.wall_minus_clock_ns = *header_.base_ns() - kStandInOrigin;
    SetCoverage(path, damage);
    return process_.Finish();
  }

 private:
  // For times that count from an unknown moment, since 0 is no time.
  static constexpr std::int64_t kStandInOrigin = 1000000000000000000;

  // How many steps lead to an event on this path: the events are the root, or are its traceEvents.
  static std::size_t DepthOfEvents(const JsonPath& path) {
    if (path[0].in_array) return 1;
    return path[0].key == "traceEvents" ? 2 : 0;
  }

  Row RowOfEvent() {
    Row row;
    row.id = event_.correlation;
    if (!event_.start_ns || *event_.start_ns <= -kEndOfTime || *event_.start_ns >= kEndOfTime)
      return row;
    if (!origin_ns_) {
      const bool since_1970 = *event_.start_ns >= kStandInOrigin;
      const std::int64_t base = header_.base_ns().value_or(0);
      origin_ns_ = base != 0 ? base : kStandInOrigin;
      if (since_1970) origin_ns_ = 0;
    }
    row.start = *origin_ns_ + *event_.start_ns;
    if (row.start <= 0 || row.start >= kEndOfTime) return {0, 0, row.id};
    const std::int64_t duration = event_.duration_ns.value_or(-1);
    if (duration >= 0 && duration < kMaxAmount) row.end = row.start + duration;
    return row;
  }

  void AddSpan() {
    using Category = KinetoEvent::Category;
    switch (event_.category) {
      case Category::kKernel:
        return AddKernel();
      case Category::kCopy:
        return AddTransfer(Kind::kCopy);
      case Category::kMemset:
        return AddTransfer(Kind::kMemset);
      case Category::kRuntime:
        return AddCall(kRuntimeCall);
      case Category::kDriver:
        return AddCall(kDriverCall);
      case Category::kSync:
        return AddSync();
      case Category::kOperator:
        return AddRange();
      case Category::kOther:
        return;
    }
  }

  [[nodiscard]] Shape ShapeOnGpu() const {
    Shape shape = event_.shape;
    shape.device = event_.device.value_or(event_.pid);
    shape.stream = event_.stream.value_or(event_.tid);
    if (shape.stream == UINT32_MAX) shape.stream = 0;
    return shape;
  }

  static void SetSize(std::optional<std::uint64_t> bytes, Shape& shape) {
    shape.bytes = bytes.value_or(0);
    if (!bytes) shape.flags |= kUnsized;
  }

  [[nodiscard]] std::string CollectiveAndGroup() const {
    const bool has_group = !event_.group_name.empty() || !event_.group_ranks.empty();
    if (event_.collective.empty() || !has_group) return event_.collective;
    return event_.collective + kGroupSeparator + event_.group_name + " " + event_.group_ranks;
  }

  void AddKernel() {
    Shape shape = ShapeOnGpu();
    shape.name = process_.chunks().Name(event_.name);
    shape.domain = process_.chunks().Name(CollectiveAndGroup());
    if (shape.domain != 0) SetSize(event_.message.Bytes(), shape);
    process_.Add(Kind::kKernel, shape, RowOfEvent());
  }

  void AddTransfer(Kind kind) {
    Shape shape = ShapeOnGpu();
    DescribeKinetoTransfer(event_.name, shape);
    SetSize(event_.bytes, shape);
    process_.Add(kind, shape, RowOfEvent());
  }

  void AddSync() {
    Shape shape = ShapeOnGpu();
    shape.type = KinetoSyncType(event_.name);
    process_.Add(Kind::kSync, shape, RowOfEvent());
  }

  void AddCall(CallType type) {
    Shape shape;
    shape.type = type;
    shape.name = process_.chunks().Name(event_.name);
    shape.thread = event_.tid;
    unseen_muted_calls_.erase(event_.name);
    has_hip_calls_ = has_hip_calls_ || StartsWith(event_.name, "hip");
    NoteThread();
    process_.Add(Kind::kCall, shape, RowOfEvent());
  }

  void AddRange() {
    Shape shape;
    shape.type = kPushPop;
    shape.name = process_.chunks().Name(event_.name);
    shape.thread = event_.tid;
    Row row = RowOfEvent();
    // Of two with the same times, Kineto writes the outer first.
    row.id = ++ranges_;
    // As with NCCL's own ranges, a collective's number is its size.
    if (StartsWith(event_.name, "nccl:")) {
      const std::optional<std::uint64_t> bytes = event_.first_input.Bytes();
      row.value = bytes.value_or(0);
      if (bytes) shape.flags |= kRangeNumbered;
    }
    if (KinetoThread* thread = NoteThread()) {
      thread->runs_backward |= StartsWith(event_.name, "autograd::engine::evaluate_function");
      thread->runs_steps |= StartsWith(event_.name, "ProfilerStep#") || event_.tid == event_.pid;
    }
    process_.Add(Kind::kRange, shape, row);
  }

  // Null if there are too many to list.
  KinetoThread* NoteThread() {
    process_.NotePid(event_.pid);
    return ListedThread();
  }
  KinetoThread* ListedThread() {
    if (threads_.size() >= kMaxImportedEntries && threads_.count(event_.tid) == 0) return nullptr;
    return &threads_[event_.tid];
  }

  void AddName() {
    std::string_view label = std::string_view(event_.label).substr(0, kMaxImportedLabelBytes);
    if (event_.name == "process_name" && process_.info.program.empty())
      process_.info.program = label;
    // Such as "thread 678 (pt_autograd_0)". Streams are named as threads too.
    const std::size_t open = label.find('(');
    if (event_.name != "thread_name" || !StartsWith(label, "thread ") ||
        open == std::string_view::npos || label.back() != ')')
      return;
    KinetoThread* thread = ListedThread();
    // A thread may be listed under its program's name as well.
    if (thread != nullptr && !StartsWith(thread->name, kAutogradThread))
      thread->name = label.substr(open + 1, label.size() - open - 2);
  }

  void DescribeThreads() {
    for (const auto& [id, thread] : threads_) {
      // The backward pass belongs to the ranges of the thread that waits for it. That goes by the
      // name that PyTorch gives its workers, which older releases leave out.
      const bool unnamed_worker =
          thread.runs_backward && !thread.runs_steps && !StartsWith(thread.name, kAutogradThread);
      const std::string name =
          unnamed_worker ? kAutogradThread + std::string("worker") : thread.name;
      if (!name.empty()) process_.info.threads.push_back({id, name});
    }
  }

  void SetCoverage(const std::string& path, const JsonDamage& damage) {
    constexpr Sources kSyncs = Bit(Source::kSyncs);
    constexpr Sources kCuda = kGpuWork | kCallSources;
    constexpr Sources kHeld = kCuda | Bit(Source::kRanges);
    constexpr char kNotTraced[] = "The torch.profiler trace has no record of it.";
    WindowInfo& window = process_.window;
    window.sources = process_.traced();
    if (damage.what.empty()) {
      process_.LeaveOff(kCuda & ~kSyncs, kNotTraced, "Profile with ProfilerActivity.CUDA.");
      process_.LeaveOff(kSyncs, kNotTraced,
                        "Look among the calls, or profile with enable_cuda_sync_events.");
      process_.LeaveOff(Bit(Source::kRanges), kNotTraced, "Profile with ProfilerActivity.CPU.");
    } else {
      const std::string cause = absl::StrCat(Quoted(path), " ", damage.what, ".");
      constexpr char kRemedy[] = "Copy or export it again.";
      window.Add({window.sources, CoverageState::kPartial, cause, kRemedy, 0,
                  damage.may_be_wrong ? Gap::Effect::kUnsure : Gap::Effect::kMissing});
      if (const Sources unreached = kHeld & ~window.sources; unreached != 0)
        window.Add({unreached, CoverageState::kUnavailable, cause, kRemedy});
    }
    process_.LeaveOff(kOriginalSources & ~kHeld, "torch.profiler does not record it.",
                      "Record with gpuprof.");
    if (!header_.loss().empty()) {
      window.Add({kCuda, CoverageState::kPartial,
                  "torch.profiler lost records: " + Quoted(header_.loss()) + ".",
                  "Profile fewer steps."});
    }
    window.muted_calls.assign(unseen_muted_calls_.begin(), unseen_muted_calls_.end());
  }

  static std::set<std::string_view> AllMutedCalls() {
    std::set<std::string_view> calls(std::begin(kMutedCalls), std::end(kMutedCalls));
    calls.insert(std::begin(kMutedByKineto), std::end(kMutedByKineto));
    return calls;
  }

  static constexpr char kAutogradThread[] = "pt_autograd_";

  ImportedProcess process_;
  KinetoHeader header_;
  KinetoEvent event_;
  std::optional<std::int64_t> origin_ns_;  // settled by the first event that has a time
  std::uint64_t ranges_ = 0;
  bool has_hip_calls_ = false;
  std::map<std::uint32_t, KinetoThread> threads_;
  std::set<std::string_view> unseen_muted_calls_ = AllMutedCalls();
};

}  // namespace

bool LooksLikeKineto(std::string_view head) {
  Unpacker unpacker(head, nullptr);
  const std::string_view text = unpacker.Next();
  const std::size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first == std::string_view::npos) return false;
  if (text[first] == '[') return Contains(text, "\"ph\"");
  // gpuprof's own export has lost the coverage of its trace.
  const bool own = StartsWith(text, std::string(kChromeExportStart) + "\n{\"ph\":\"M\"");
  if (text[first] != '{' || own) return false;
  // The header of a large job may fill all of this.
  return Contains(text, "\"traceEvents\"") || Contains(text, "\"deviceProperties\"") ||
         Contains(text, "\"distributedInfo\"");
}

Result<std::vector<Segment>> ImportKineto(const File& file, std::string_view head, int level,
                                          Allowance& memory) {
  Unpacker input(head, &file);
  KinetoImporter importer(level, memory);
  const Result<JsonDamage> damage = StreamJson(input, file.path(), importer);
  if (!damage.ok()) return damage.status();
  return importer.Finish(file.path(), *damage);
}

}  // namespace gpuprof::impl
