// Balances the books: each launch should have its GPU record, and each GPU record its call and
// times.

#include <array>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assemble.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/captures.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

struct Books {
  std::array<std::uint64_t, 3> calls_without_work{};  // by GPU kind
  std::array<std::uint64_t, 3> work{};
  std::array<std::uint64_t, 3> unsized{};
  std::uint64_t work_without_call = 0;
  std::uint64_t before_launch = 0;
  std::array<std::uint64_t, kSourceCount> untimed{};
  bool prefetch_outstanding = false;
};

class Auditor {
 public:
  Auditor(const Model& model, Process& process)
      : model_(model),
        process_(process),
        books_(process.windows.size()),
        answered_(process.calls.size()) {
    // For each window, the one that reaches furthest of those that begin no later.
    for (std::size_t i = 0; i < process.windows.size(); ++i) {
      const bool inside =
          i > 0 && process.windows[i].end_ns <= process.windows[outermost_.back()].end_ns;
      outermost_.push_back(inside ? outermost_.back() : i);
    }
  }

  void Run() {
    for (const Kind kind : kGpuKinds) CountWork(kind);
    CountCalls();
    for (const MemoryEvent& event : process_.um)
      CountTime(Kind::kUm, event, books_[WindowAt(event.start)]);
    for (const RangeEvent& range : process_.ranges)
      CountTime(Kind::kRange, range, books_[WindowAt(range.start)]);
    for (std::size_t i = 0; i < books_.size(); ++i) {
      ReportMissing(books_[i], process_.windows[i]);
      ReportTimes(books_[i], process_.windows[i]);
    }
  }

 private:
  [[nodiscard]] std::size_t WindowAt(std::int64_t time) const {
    const auto& windows = process_.windows;
    if (windows.size() == 1) return 0;
    const auto after =
        std::partition_point(windows.begin() + 1, windows.end(),
                             [&](const WindowInfo& w) { return w.begin_ns <= time; });
    return outermost_[static_cast<std::size_t>(after - windows.begin() - 1)];
  }

  void CountTime(Kind kind, const Event& event, Books& books) const {
    if (!event.timed()) CountUntimed(kind, event, books);
  }

  void CountUntimed(Kind kind, const Event& event, Books& books) const {
    if (const auto source = SourceOf(kind, model_.ShapeOf(event)))
      ++books.untimed[static_cast<std::size_t>(*source)];
  }

  void CountWork(Kind kind) {
    CallFinder calls(process_.calls);
    for (const Event& work : process_.Of(kind)) {
      const Event* call = calls.Find(work.correlation);
      Books& books = books_[WindowAt(call != nullptr ? call->midpoint() : work.start)];
      ++books.work[static_cast<std::size_t>(kind)];
      if (kind != Kind::kKernel && !model_.ShapeOf(work).size())
        ++books.unsized[static_cast<std::size_t>(kind)];
      CountTime(kind, work, books);
      if (call == nullptr) {
        ++books.work_without_call;
        continue;
      }
      answered_[process_.calls.IndexOf(*call)] = 1;
      if (work.timed() && work.start < call->start) ++books.before_launch;
    }
  }

  void CountCalls() {
    std::optional<Captures> captures;
    std::uint32_t previous = 0;
    for (const Event& call : process_.calls) {
      const bool nested =
          std::exchange(previous, call.correlation) == call.correlation && call.correlation != 0;
      if (call.timed() && model_.call_traits[call.shape] == 0) continue;
      const std::size_t index = WindowAt(call.midpoint());
      Books& books = books_[index];
      CountTime(Kind::kCall, call, books);
      if (nested || model_.ShapeOf(call).result != 0) continue;
      const bool answered = answered_[process_.calls.IndexOf(call)] != 0;
      if (model_.Does(call, kPrefetches)) books.prefetch_outstanding = true;
      if (answered || model_.Does(call, kBlocks)) books.prefetch_outstanding = false;
      if (answered ||
          (model_.call_traits[call.shape] & (kLaunches | kCopiesMemory | kSetsMemory)) == 0)
        continue;
      // A call that straddles a mark may have run while its kind was being switched.
      const WindowInfo& window = process_.windows[index];
      if (!window.keep_all && call.timed() &&
          (call.start < window.begin_ns || call.end > window.end_ns))
        continue;
      if (!captures) captures.emplace(model_, process_);
      if (captures->Hold(call)) continue;
      const Kind kind = model_.Does(call, kLaunches)       ? Kind::kKernel
                        : model_.Does(call, kCopiesMemory) ? Kind::kCopy
                                                           : Kind::kMemset;
      ++books.calls_without_work[static_cast<std::size_t>(kind)];
    }
  }

  void ReportMissing(const Books& books, WindowInfo& window) const {
    std::uint64_t explained = 0;
    for (const Gap& gap : window.gaps)
      explained += gap.sources == Bit(Source::kKernels) ? gap.records : 0;
    const std::string remedy = absl::StrCat(
        "Run `gpuprof doctor`",
        process_.info.cupti_version.empty() ? ""
                                            : ": CUPTI " + Printable(process_.info.cupti_version) +
                                                  " may not support this GPU or driver",
        ".");
    const std::uint64_t launches = books.calls_without_work[0];
    if (launches > explained) {
      const std::uint64_t count = launches - explained;
      window.Add({Bit(Source::kKernels), CoverageState::kPartial,
                  Counted(count, "launch") + (count == 1 ? " has" : " have") + " no GPU record.",
                  remedy, count});
    }
    for (const auto& [kind, noun] :
         {std::pair(Kind::kCopy, "copy call"), std::pair(Kind::kMemset, "memset call")}) {
      const auto index = static_cast<std::size_t>(kind);
      if (books.unsized[index] > 0) {
        window.Add({Bit(*SourceOf(kind, {})), CoverageState::kPartial,
                    "Nodes of a CUDA graph that was instantiated before gpuprof started are "
                    "counted and timed, but CUPTI does not give their size or direction.",
                    "Start gpuprof once before the graph is instantiated.", books.unsized[index],
                    Gap::Effect::kDetail});
      }
      const std::uint64_t count = books.calls_without_work[index];
      if (count == 0) continue;
      // Some leave none by design, so these count as loss only beside other signs of it.
      const bool suspect = books.work[index] == 0 || launches > explained;
      window.Add({Bit(*SourceOf(kind, {})),
                  suspect ? CoverageState::kPartial : CoverageState::kComplete,
                  Counted(count, noun) + (count == 1 ? " has" : " have") +
                      " no GPU record, as is normal only for zero bytes or for work that the CPU "
                      "did itself.",
                  suspect ? remedy : ""});
    }
    if (books.prefetch_outstanding && !window.keep_all) {
      window.Add({kMigrations & window.sources, CoverageState::kPartial,
                  "A prefetch may still have been running at Stop, and CUPTI gives no way to wait "
                  "for one.",
                  "Synchronize before Stop."});
    }
    if (books.work_without_call > 0 && (window.sources & Bit(Source::kAttribution)) != 0) {
      window.Add({Bit(Source::kAttribution), CoverageState::kPartial,
                  "GPU work has no API call in the trace, so it belongs to no range.", "",
                  books.work_without_call, Gap::Effect::kDetail});
    }
    if (!process_.range_index.exact()) {
      window.Add({Bit(Source::kAttribution), CoverageState::kPartial,
                  "Too many ranges overlap without nesting to follow them all.",
                  "Use push and pop ranges.", 0, Gap::Effect::kUnsure});
    }
  }

  static void ReportTimes(const Books& books, WindowInfo& window) {
    for (std::size_t source = 0; source < kSourceCount; ++source) {
      const std::uint64_t count = books.untimed[source];
      if (count == 0) continue;
      const Sources bit = Sources{1} << source;
      if (!window.forced || (bit & kGpuWork) == 0) {
        window.Add(
            {bit, CoverageState::kPartial,
             "Records have no usable time. They are counted, and left out of time statistics.", "",
             count, Gap::Effect::kDetail});
        continue;
      }
      constexpr char kRemedy[] = "Synchronize before Stop, or raise GPUPROF_DEADLINE.";
      window.Add({bit, CoverageState::kPartial,
                  "GPU work was still pending at Stop's deadline. It is counted, and has no times.",
                  kRemedy, count, Gap::Effect::kDetail});
      window.Add({kUmSources & window.sources, CoverageState::kPartial,
                  "GPU work was still pending at Stop's deadline, and may have gone on to fault.",
                  kRemedy});
    }
    if (books.before_launch > 0) {
      window.Add({kGpuWork, CoverageState::kComplete,
                  "GPU work is stamped before its launch, as the GPU's clock is only roughly "
                  "aligned. Its duration holds; it is left out of queue times.",
                  "", books.before_launch, Gap::Effect::kDetail});
    }
  }

  const Model& model_;
  Process& process_;
  std::vector<Books> books_;
  std::vector<std::size_t> outermost_;
  std::vector<std::uint8_t> answered_;
};

}  // namespace

void Reconcile(const Model& model, Process& process) { Auditor(model, process).Run(); }

}  // namespace gpuprof::impl
