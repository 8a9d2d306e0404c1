// Balances the books: each launch should have its GPU record, and each GPU record its call and
// times.

#include "lib/analyze/reconcile.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assemble.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/captures.h"
#include "lib/base/cuda_results.h"
#include "lib/base/text.h"
#include "lib/format/filter_gap.h"

namespace gpuprof::impl {
namespace {

struct KindBooks {
  std::uint64_t work = 0;
  std::uint64_t unsized = 0;
  std::uint64_t unsized_in_body = 0;
  std::uint64_t unsized_by_update = 0;
  std::uint64_t calls_without_work = 0;
};

// One window's counts.
struct Books {
  KindBooks kernels, copies, memsets;
  std::uint64_t graphs_owing_work = 0;    // among the kernels' calls without work
  std::uint64_t graphs_without_work = 0;  // launches that cannot say whether any was due
  std::uint64_t work_without_call = 0;
  bool call_is_missing = false;  // one that some work names by its id
  std::uint64_t work_of_several_launches = 0;
  std::uint64_t before_launch = 0;
  std::array<std::uint64_t, kSourceCount> untimed{};
  bool untimed_may_be_skipped = false;
  std::uint32_t fatal_result = 0;  // of the first call that found its context dead

  KindBooks& Of(Kind kind) {
    if (kind == Kind::kKernel) return kernels;
    return kind == Kind::kCopy ? copies : memsets;
  }
};

std::string HaveNoRecord(std::uint64_t count, const char* noun) {
  return Counted(count, noun) + (count == 1 ? " has" : " have") + " no GPU record";
}

// Counts a process's records into the books of their windows.
class Counter {
 public:
  Counter(const Model& model, const Process& process, std::vector<Books>& books)
      : model_(model), process_(process), books_(books), answers_(process.calls.size()) {
    for (std::size_t i = 0; i < process.windows.size(); ++i) {
      const bool inside =
          i > 0 && process.windows[i].end_ns <= process.windows[outermost_.back()].end_ns;
      outermost_.push_back(inside ? outermost_.back() : i);
    }
  }

  void Run() && {
    CallFinder calls(process_.calls);
    for (const std::uint32_t id : process_.unsure_launches.ids) {
      if (const Event* launch = calls.Find(id))
        answers_[process_.calls.IndexOf(*launch)] = kConditional;
    }
    for (const Kind kind : kGpuKinds) CountWork(kind);
    CountCalls();
    for (const KindRow& row : kKindTable) {
      // The times of syncs and allocations enter no statistic, and CountWork has seen the work.
      if (IsGpuWork(row.kind) || row.kind == Kind::kCall || row.kind == Kind::kSync ||
          row.kind == Kind::kAllocation)
        continue;
      WithRecords(process_, row.kind, [&](const auto& records) {
        for (const Event& event : records) {
          if (!event.timed() && model_.part.Owns(event))
            CountUntimed(row.kind, event, books_[WindowAt(event.start)]);
        }
      });
    }
  }

 private:
  // Why a call owes no more records, as bits.
  enum Answer : std::uint8_t {
    kHasWork = 1,
    kConditional = 2,  // it may have launched a conditional node, whose condition may be false
  };

  [[nodiscard]] std::size_t WindowAt(std::int64_t time) const {
    const auto& windows = process_.windows;
    if (windows.size() == 1) return 0;
    const auto after =
        std::partition_point(windows.begin() + 1, windows.end(),
                             [&](const WindowInfo& w) { return w.begin_ns <= time; });
    return outermost_[static_cast<std::size_t>(after - windows.begin() - 1)];
  }

  void CountUntimed(Kind kind, const Event& event, Books& books) const {
    if (const auto source = SourceOf(kind, model_.ShapeOf(event)))
      ++books.untimed[IndexOf(*source)];
  }

  // A launch of a graph in which the recorder saw a kernel. Only its own calls have a stream.
  [[nodiscard]] bool OwesKernel(const Event& call) const {
    const Shape& shape = model_.ShapeOf(call);
    const bool known = (shape.flags & (kNoWorkDue | kGraphFromBeforeAttach)) == 0;
    return known && shape.stream != 0 && model_.Does(call, kLaunchesGraph);
  }

  void CountWork(Kind kind) {
    CallFinder calls(process_.calls);
    for (const Event& work : process_.Of(kind)) {
      const Event* call = calls.Find(work.correlation);
      if (call != nullptr && (kind == Kind::kKernel || !OwesKernel(*call)))
        answers_[process_.calls.IndexOf(*call)] |= kHasWork;
      if (!model_.part.Owns(work)) continue;
      Books& books = books_[WindowAt(call != nullptr ? call->midpoint() : work.start)];
      ++books.Of(kind).work;
      const Shape& shape = model_.ShapeOf(work);
      if (kind != Kind::kKernel && (shape.flags & kGraphWasUpdated) != 0) {
        ++books.Of(kind).unsized_by_update;
      } else if (kind != Kind::kKernel && !shape.size()) {
        const bool in_body = call != nullptr
                                 ? (answers_[process_.calls.IndexOf(*call)] & kConditional) != 0
                                 : work.correlation == 0;
        ++(in_body ? books.Of(kind).unsized_in_body : books.Of(kind).unsized);
      }
      if (!work.timed()) {
        CountUntimed(kind, work, books);
        const bool maybe_early =
            call == nullptr || (model_.ShapeOf(*call).flags & kGraphFromBeforeAttach) != 0;
        books.untimed_may_be_skipped |= shape.graph_node != 0 && maybe_early;
      }
      if (call != nullptr) {
        if (work.timed() && work.start < call->start) ++books.before_launch;
        continue;
      }
      const UnsureLaunches::Candidates* launches = process_.unsure_launches.Of(work);
      const bool has_launch = launches != nullptr && launches->first != launches->end;
      ++(has_launch ? books.work_of_several_launches : books.work_without_call);
      books.call_is_missing |= work.correlation != 0;
    }
  }

  void CountCalls() {
    std::uint32_t previous = 0;
    for (const Event& call : process_.calls) {
      // Of the calls that share an id, the outermost answers for the work.
      const bool nested = call.correlation != 0 && call.correlation == previous;
      previous = call.correlation;
      if (call.timed() && model_.call_traits[call.shape] == 0) continue;
      if (!model_.part.Owns(call)) continue;
      const std::size_t window = WindowAt(call.midpoint());
      Books& books = books_[window];
      if (!call.timed()) CountUntimed(Kind::kCall, call, books);
      if (nested || answers_[process_.calls.IndexOf(call)] != 0) continue;
      const Shape& shape = model_.ShapeOf(call);
      if (books.fatal_result == 0 && EndsContext(shape.result)) books.fatal_result = shape.result;
      const std::optional<Kind> due = WorkDue(call, process_.windows[window]);
      if (!due) continue;
      const bool graph = model_.Does(call, kLaunchesGraph);
      if (graph && LacksCallFacts(process_, shape)) {
        ++books.graphs_without_work;
        continue;
      }
      ++books.Of(*due).calls_without_work;
      if (graph) ++books.graphs_owing_work;
    }
  }

  // The kind of record that a call should have led to.
  std::optional<Kind> WorkDue(const Event& call, const WindowInfo& window) {
    std::optional<Kind> kind;
    if (model_.Does(call, kLaunches)) kind = Kind::kKernel;
    if (model_.Does(call, kCopiesMemory)) kind = Kind::kCopy;
    if (model_.Does(call, kSetsMemory)) kind = Kind::kMemset;
    const Shape& shape = model_.ShapeOf(call);
    if (!kind || shape.result != 0 || (shape.flags & kNoWorkDue) != 0) return std::nullopt;
    // A call that straddles an edge may have run while its kind was being switched.
    const bool straddles =
        call.timed() && (call.start < window.begin_ns || call.end > window.end_ns);
    if (straddles && !window.keep_all) return std::nullopt;
    if (!captures_) captures_.emplace(model_, process_);
    return captures_->Hold(call) ? std::nullopt : kind;
  }

  const Model& model_;
  const Process& process_;
  std::vector<Books>& books_;
  // For each window, the one that reaches furthest of those that begin no later.
  std::vector<std::size_t> outermost_;
  std::vector<std::uint8_t> answers_;  // by call
  std::optional<Captures> captures_;
};

// Turns one window's books into gaps.
class Auditor {
 public:
  Auditor(const Process& process, bool delivers, const Books& books, WindowInfo& window)
      : process_(process), delivers_(delivers), books_(books), window_(window) {}

  void Run() {
    const bool launches_lost = ReportLaunches();
    ReportTransfers(Source::kCopies, "copy call", books_.copies, launches_lost);
    ReportTransfers(Source::kMemsets, "memset call", books_.memsets, launches_lost);
    ReportMissingCalls();
    ReportAttribution();
    for (const SourceRow& row : kSourceTable) ReportUntimed(row.source);
    if (books_.before_launch > 0) {
      window_.Add({kGpuWork, CoverageState::kComplete,
                   "GPU work is stamped before its launch, as the GPU's clock is only roughly "
                   "aligned. Its duration holds; it is left out of queue times.",
                   "", books_.before_launch, Gap::Effect::kDetail});
    }
  }

 private:
  [[nodiscard]] std::string RemedyForLoss() const {
    // Records that CUPTI dropped are counted without their kind, and are the likely cause.
    for (const Gap& gap : window_.gaps) {
      const bool dropped = gap.state == CoverageState::kPartial && gap.records > 0 &&
                           (gap.sources & kGpuWork) == kGpuWork;
      if (dropped) return gap.remedy;
    }
    if (!window_.closed) return "The trace ends before CUPTI had handed that work over.";
    const std::string& version = process_.info.cupti_version;
    if (version.empty()) return "Run `gpuprof doctor`.";
    return "Run `gpuprof doctor`: CUPTI " + Printable(version) +
           " may not support this GPU or driver.";
  }

  // Returns whether any are lost that no gap had told of.
  bool ReportLaunches() {
    // The recorder counts the kernels that it leaves out, as under a filter.
    std::uint64_t explained = 0;
    for (const Gap& gap : window_.gaps) {
      if (gap.sources != Bit(Source::kKernels)) continue;
      explained += CountsKernelsOfGraphs(gap) ? std::min(gap.records, books_.graphs_owing_work)
                                              : gap.records;
    }
    const std::uint64_t lost =
        books_.kernels.calls_without_work - std::min(explained, books_.kernels.calls_without_work);
    if (lost > 0) {
      window_.Add({Bit(Source::kKernels), CoverageState::kPartial,
                   HaveNoRecord(lost, "launch") + ".", RemedyForLoss(), lost});
    }
    if (lost > 0 && books_.graphs_owing_work > 0) {
      window_.Add({kGpuWork & ~Bit(Source::kKernels), CoverageState::kPartial,
                   "A graph launch has no GPU record, and may have had copies or memsets.",
                   RemedyForLoss()});
    }
    const bool all_explained =
        books_.kernels.calls_without_work + books_.graphs_without_work <= explained;
    if (books_.graphs_without_work == 0 || all_explained) return lost > 0;
    // An empty graph is the likelier cause, provided that other work came through, and all of it.
    const bool suspect = !delivers_ || lost > 0 || books_.work_without_call > 0;
    window_.Add({kGpuWork, suspect ? CoverageState::kPartial : CoverageState::kComplete,
                 HaveNoRecord(books_.graphs_without_work, "graph launch") +
                     ", as is normal only for a graph that gives the GPU no work.",
                 suspect ? "Record again with this release, which can tell." : ""});
    return lost > 0;
  }

  void ReportUnsized(Source source, const KindBooks& books) {
    // Only gpuprof's recorder is known to leave a size out because of a graph.
    if (!StartsWith(process_.info.producer, "gpuprof")) {
      const std::uint64_t unsized = books.unsized + books.unsized_in_body + books.unsized_by_update;
      if (unsized == 0) return;
      window_.Add({Bit(source), CoverageState::kPartial,
                   "Some copies or memsets are counted and timed, but the file that was imported "
                   "does not give their size.",
                   "Record with gpuprof.", unsized, Gap::Effect::kDetail});
      return;
    }
    if (books.unsized > 0) {
      window_.Add({Bit(source), CoverageState::kPartial,
                   "Nodes of a CUDA graph that was instantiated before gpuprof started are "
                   "counted and timed, but CUPTI does not give their size or direction.",
                   "Start gpuprof once before the graph is instantiated.", books.unsized,
                   Gap::Effect::kDetail});
    }
    if (books.unsized_in_body > 0) {
      window_.Add({Bit(source), CoverageState::kPartial,
                   "Copies and memsets in a graph's conditional nodes are counted and timed, but "
                   "CUPTI does not give their size or direction.",
                   "", books.unsized_in_body, Gap::Effect::kDetail});
    }
    if (books.unsized_by_update > 0) {
      window_.Add({Bit(source), CoverageState::kPartial,
                   "Memsets and copies within the device in a graph that was updated are counted "
                   "and timed, but CUPTI does not give their new size.",
                   "Instantiate the graph anew.", books.unsized_by_update, Gap::Effect::kDetail});
    }
  }

  void ReportTransfers(Source source, const char* noun, const KindBooks& books,
                       bool launches_lost) {
    ReportUnsized(source, books);
    if (books.calls_without_work == 0) return;
    // Some leave no record by design, so these count as loss only beside another sign of it: lost
    // launches, or no record of their kind at all. Where calls cannot say that they had zero bytes,
    // a lone one among other work is no such sign.
    const bool lone = books.calls_without_work == 1 && delivers_ && LacksCallFacts(process_, {});
    const bool suspect = launches_lost || (books.work == 0 && !lone);
    window_.Add({Bit(source), suspect ? CoverageState::kPartial : CoverageState::kComplete,
                 HaveNoRecord(books.calls_without_work, noun) +
                     ", as is normal only for zero bytes or for work that the CPU did itself.",
                 suspect ? RemedyForLoss() : ""});
  }

  // Where a launch's call went missing unreported, so may any other have.
  void ReportMissingCalls() {
    // A flight recorder keeps running work after it has let the call go.
    if (!books_.call_is_missing || window_.retained_from_ns != 0) return;
    const Sources calls = window_.sources & (Bit(Source::kApiCalls) | Bit(Source::kSyncs));
    const bool explained =
        std::any_of(window_.gaps.begin(), window_.gaps.end(), [](const Gap& gap) {
          return gap.state != CoverageState::kComplete &&
                 (gap.sources & Bit(Source::kApiCalls)) != 0;
        });
    if (calls == 0 || explained) return;
    window_.Add(
        {calls, CoverageState::kPartial,
         "GPU work names a call that is not in the trace, so other calls may be missing too.",
         "Start the Session while no other thread is inside a CUDA call."});
  }

  void ReportAttribution() {
    constexpr Sources kAttribution = Bit(Source::kAttribution);
    if (books_.work_without_call > 0 && (window_.sources & kAttribution) != 0) {
      window_.Add({kAttribution, CoverageState::kPartial,
                   "GPU work has no API call in the trace, so it belongs to no range.", "",
                   books_.work_without_call, Gap::Effect::kDetail});
    }
    if (books_.work_of_several_launches > 0) {
      window_.Add(
          {kAttribution, CoverageState::kComplete,
           "Work in a graph's conditional node fits several launches, and counts only toward "
           "the ranges that they share.",
           "Synchronize after each launch, or begin the graph with a kernel.",
           books_.work_of_several_launches, Gap::Effect::kDetail});
    }
    if (!process_.range_index.exact()) {
      window_.Add({kAttribution, CoverageState::kPartial,
                   "Too many ranges overlap without nesting to follow them all.",
                   "Use push and pop ranges.", 0, Gap::Effect::kUnsure});
    }
  }

  void ReportUntimed(Source source) {
    const std::uint64_t count = books_.untimed[IndexOf(source)];
    if (count == 0) return;
    const bool is_work = (Bit(source) & kGpuWork) != 0;
    if (is_work && books_.fatal_result != 0) {
      window_.Add({Bit(source), CoverageState::kPartial,
                   absl::StrCat("GPU work has no times, and may never have run: CUDA error ",
                                books_.fatal_result, " killed its context."),
                   "Find the kernel at fault with compute-sanitizer.", count,
                   Gap::Effect::kUnsure});
    } else if (is_work && books_.untimed_may_be_skipped) {
      window_.Add(
          {Bit(source) | (kUmSources & window_.sources), CoverageState::kPartial,
           "Work in a graph that may be from before gpuprof started has no times. It was "
           "pending at Stop's deadline, or lies in a branch that was not taken.",
           "Start gpuprof once before the graph is instantiated, and synchronize before Stop.",
           count, Gap::Effect::kUnsure});
    } else if (is_work && window_.forced) {
      constexpr char kRemedy[] = "Synchronize before Stop, or raise GPUPROF_DEADLINE.";
      window_.Add(
          {Bit(source), CoverageState::kPartial,
           "GPU work was still pending at Stop's deadline. It is counted, and has no times.",
           kRemedy, count, Gap::Effect::kDetail});
      window_.Add({kUmSources & window_.sources, CoverageState::kPartial,
                   "GPU work was still pending at Stop's deadline, and may have gone on to fault.",
                   kRemedy});
    } else {
      window_.Add(
          {Bit(source), CoverageState::kPartial,
           "Records have no usable time. They are counted, and left out of time statistics.", "",
           count, Gap::Effect::kDetail});
    }
  }

  const Process& process_;
  const bool delivers_;
  const Books& books_;
  WindowInfo& window_;
};

}  // namespace

struct Reconciler::Counts {
  std::vector<Books> by_window;
};

Reconciler::Reconciler() : counts_(std::make_unique<Counts>()) {}
Reconciler::Reconciler(Reconciler&& other) noexcept = default;
Reconciler::~Reconciler() = default;

void Reconciler::Count(const Model& model, const Process& process) {
  counts_->by_window.resize(process.windows.size());
  Counter(model, process, counts_->by_window).Run();
}

void Reconciler::Audit(Process& process, bool delivers) const {
  for (std::size_t i = 0; i < counts_->by_window.size(); ++i)
    Auditor(process, delivers, counts_->by_window[i], process.windows[i]).Run();
}

void Reconcile(const Model& model, Process& process, bool delivers) {
  Reconciler reconciler;
  reconciler.Count(model, process);
  reconciler.Audit(process, delivers);
}

}  // namespace gpuprof::impl
