#include "lib/record/session/counted_call.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <thread>
#include <utility>

#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/format/counter_names.h"
#include "lib/format/decimal.h"

namespace gpuprof::impl {
namespace {

constexpr Sources kCounterSource = Bit(Source::kCounters);

// Memsets and copies can run as kernels. With kernels alone paused their records never end, and
// hold back those of later Sessions.
constexpr CUpti_ActivityKind kPausedKinds[] = {
    CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};

// Returns the first failure, and tries them all.
Status SetWorkTraced(const CuptiLibrary& cupti, bool traced) {
  Status first;
  for (const CUpti_ActivityKind kind : kPausedKinds) {
    const Status set = traced ? cupti.Check(cupti.ActivityEnable(kind), "cuptiActivityEnable")
                              : cupti.Check(cupti.ActivityDisable(kind), "cuptiActivityDisable");
    if (first.ok()) first = set;
  }
  return first;
}

Gap WorkGoesUntraced() {
  return {kGpuWork, CoverageState::kPartial,
          "GPU work was not traced while ProfileCounters counted, as tracing changes the counts.",
          "Call ProfileCounters while no other Session is open."};
}

Gap NoRoomForRanges(std::size_t ranges) {
  return {kCounterSource, CoverageState::kPartial,
          "The counters had no room for " + Counted(ranges, "range") + ": they follow " +
              std::to_string(kRangesInOneRound) + " that do not overlap in each of " +
              std::to_string(kMostRounds) + " rounds.",
          "Open fewer ranges."};
}

// Returns false for NaN.
bool AddCounter(ChunkBuilder& chunks, Shape shape, Row row, const std::string& name, double value) {
  constexpr std::uint32_t kPlaces = 6;
  constexpr double kMostWithPlaces = 1e12;
  shape.type = value == std::floor(value) || std::abs(value) > kMostWithPlaces ? 0 : kPlaces;
  const std::optional<std::uint64_t> digits = EncodeDecimal(value, shape.type);
  if (!digits) return false;
  shape.name = chunks.Name(name);
  row.value = *digits;
  chunks.Add(Kind::kCounter, shape, row);
  return true;
}

}  // namespace

CountedCall::CountedCall(Runtime& runtime, const Options& options)
    : runtime_(runtime), session_(SessionState::StartForOneCall(runtime, options)) {}

CountedCall::~CountedCall() {
  if (runtime_.forked()) return;
  Quietly([this] { WindDown(); });
  if (has_turn_) runtime_.pipeline().counters_taken = false;
  Quietly([this] { session_->Stop(); });
}

void CountedCall::Attempt(const std::function<Status()>& step) {
  const Status status = Guarded(step);
  if (failure_.ok()) failure_ = status;
}

bool CountedCall::counting() const { return failure_.ok() && profiler_->status().ok(); }

Trace CountedCall::Run(const std::function<void()>& fn) {
  if (session_->status().ok()) {
    Pipeline& pipeline = runtime_.pipeline();
    has_turn_ = !pipeline.counters_taken.exchange(true);
    contexts_destroyed_ = pipeline.facts.contexts_destroyed;
    script_.emplace(pipeline.facts);
    // The function may end this capture, and could then not be called again.
    if (pipeline.facts.open_captures > 0) Attempt(CountersRefusedInCapture);
  }
  {
    const RangeRouter::Watch watch(runtime_.ranges(), has_turn_ ? &*script_ : nullptr);
    fn();
  }
  Quietly([this] { window_ = session_->EndWindow(); });
  if (window_ != nullptr) {
    runtime_.pipeline().writer.With(*window_, [](Window& w) { w.Accept(Claim{kCounterSource}); });
    if (failure_.ok()) Attempt([this] { return Prepare(); });
    for (std::size_t i = 0; i < rounds_.size() && profiler_ && counting(); ++i)
      CountRound(rounds_[i], fn);
    finished_ = profiler_ && counting();
    Quietly([this] { WindDown(); });
    Quietly([this] { Store(); });
  }
  return Guarded([this] { return session_->Stop(); },
                 [](Status failure) { return internal::Access::Make<Trace>(std::move(failure)); });
}

Status CountedCall::Prepare() {
  Pipeline& pipeline = runtime_.pipeline();
  const Config& config = session_->config();
  if (!has_turn_) {
    return {StatusCode::kBusy, "Another ProfileCounters is under way in this process.",
            "Call one at a time."};
  }
  if (Status health = pipeline.cupti.Health(); !health.ok()) return health;
  const Driver& driver = pipeline.cupti.driver();
  context_.emplace(driver, pipeline.facts, driver.CurrentContext(), contexts_destroyed_);
  if (Status usable = context_->Usable(); !usable.ok()) return usable;
  int device = 0;
  if (context_->handle() == nullptr || driver.Call("cuCtxGetDevice", &device) != 0) {
    return {StatusCode::kFailedPrecondition,
            "The counters belong to a CUDA context, and the calling thread has none.",
            "Call cudaSetDevice on that thread first."};
  }
  where_.device = static_cast<std::uint32_t>(device);
  const CuptiLibrary& cupti = pipeline.cupti.library();
  cupti.GetContextId(static_cast<CUcontext>(context_->handle()), &where_.context);

  const Result<const CounterPlan*> plan =
      pipeline.counter_plans.For(cupti, where_.device, config.counters, config.flops);
  if (!plan.ok()) return plan.status();
  plan_ = *plan;
  rounds_ = script_->Rounds();
  if (rounds_.empty()) {
    return {StatusCode::kFailedPrecondition,
            "Counters are for ranges, and the function opened and closed no gpuprof::Range on the "
            "calling thread, outside a capture.",
            "Put a Range around the launches."};
  }
  Status paused = context_->Run([this] { return PauseKernelTracing(); });
  if (paused.ok()) TakeProfiler();
  return paused;
}

void CountedCall::TakeProfiler() {
  const auto shorter = [](const auto& a, const auto& b) { return a.size() < b.size(); };
  const std::size_t room = std::max_element(rounds_.begin(), rounds_.end(), shorter)->size();
  Pipeline& pipeline = runtime_.pipeline();
  profiler_ = std::move(pipeline.kept_profiler);
  pipeline.facts.counters_kept = false;
  if (profiler_ != nullptr && profiler_->Serves(*plan_->metrics, *context_, room)) return;
  profiler_.reset();  // which lets its counters go
  profiler_ = std::make_unique<RangeProfiler>(*plan_->perf, plan_->metrics, *context_, room);
}

// Not one that patches kernels, which might then go on running one at a time.
bool CountedCall::MayKeepProfiler() const {
  const std::vector<std::string>& metrics = plan_->metrics->metrics();
  const bool patches = std::any_of(metrics.begin(), metrics.end(), counter::IsPatchedIn);
  return session_->config().keep_counters && finished_ && !patches;
}

// Tracing adds instructions and a store to every kernel, makes the counts of FLOPs read 0, and
// would show the profiler's own kernel, WaitNs, as the program's.
//
// On the control thread, this also comes after the window's producers have been disabled, so GPU
// metrics have let the counters go.
Status CountedCall::PauseKernelTracing() {
  Pipeline& pipeline = runtime_.pipeline();
  tracing_paused_ = true;  // even if the answer comes too late
  return pipeline.controller.Run("pausing", After(session_->config().deadline), [&pipeline] {
    if (pipeline.facts.sampling_lines) {
      return Status(StatusCode::kBusy,
                    "Hot lines have been sampled, which keeps the GPU's counters until the process "
                    "ends.",
                    "Count in a process without hot lines.");
    }
    pipeline.facts.kernel_tracing_paused = true;
    pipeline.writer.ReportToLive(WorkGoesUntraced());
    return SetWorkTraced(pipeline.cupti.library(), false);
  });
}

void CountedCall::CountRound(const RangeScript::Round& round, const std::function<void()>& fn) {
  const auto profile = [this](const std::function<void()>& step) {
    Attempt([&] {
      step();
      return profiler_->status();
    });
  };
  profile([&] { profiler_->BeginRound(); });
  for (bool more = true; more;) {
    profile([&] { profiler_->BeginPass(); });
    if (!counting()) return;
    CountingPass pass(*script_, round, *profiler_);
    {
      const RangeRouter::Watch watch(runtime_.ranges(), &pass);
      fn();
    }
    more = false;
    if (runtime_.forked()) return Attempt([this] { return runtime_.Usable(); });
    profile([&] {
      pass.OnReturn();
      more = profiler_->EndPass();
    });
  }
  if (counting()) profile([&] { values_.merge(profiler_->EndRound()); });
}

void CountedCall::WindDown() {
  if (!std::exchange(tracing_paused_, false)) return;
  Pipeline& pipeline = runtime_.pipeline();
  const std::chrono::nanoseconds patience = session_->config().deadline;
  if (profiler_ && MayKeepProfiler()) {
    pipeline.kept_profiler = std::move(profiler_);
    pipeline.facts.counters_kept = true;
  } else if (profiler_) {
    // The profiler can be wound down only once another thread's capture has ended.
    for (const Deadline limit = After(patience); context_->capturing() && !Passed(limit);)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    Attempt([this] { return profiler_->Release(); });
    profiler_.reset();
  }
  Attempt([&] {
    return pipeline.controller.Run("resuming", After(patience), [&pipeline] {
      if (!pipeline.facts.kernel_tracing_paused.exchange(false)) return Status();
      // Again, for the Sessions that have started meanwhile.
      pipeline.writer.ReportToLive(WorkGoesUntraced());
      return SetWorkTraced(pipeline.cupti.library(), true);
    });
  });
}

void CountedCall::Store() {
  if (runtime_.forked()) return;
  ChunkWriter& writer = runtime_.pipeline().writer;
  const std::int64_t end_ns = writer.With(*window_, [](const Window& w) { return w.info.end_ns; });
  ChunkBuilder chunks([&](EncodedChunk chunk) { writer.Push(std::move(chunk), 0); });
  std::uint64_t stored = 0;
  for (const auto& [entry, numbers] : values_) {
    const Row row{end_ns, end_ns, 0, script_->entries().at(entry).id};
    for (std::size_t i = 0; i < numbers.size(); ++i)
      stored += AddCounter(chunks, where_, row, plan_->stored_names[i], numbers[i]) ? 1 : 0;
  }
  chunks.Cut();

  Settlement settlement{kCounterSource, {}, failure_};
  std::size_t planned = 0;
  for (const RangeScript::Round& round : rounds_) planned += round.size();
  if (!failure_.ok()) {
    settlement.gaps.push_back(
        GapFrom(failure_, kCounterSource,
                stored > 0 ? CoverageState::kPartial : CoverageState::kUnavailable));
  } else if (const std::uint64_t due = planned * plan_->stored_names.size(); stored < due) {
    settlement.gaps.push_back({kCounterSource, CoverageState::kPartial,
                               "CUPTI gave no number for some counters, as under MIG for the units "
                               "that instances share.",
                               "Use a whole GPU.", due - stored});
  }
  if (const std::size_t countable = script_->Countable(); !rounds_.empty() && countable > planned)
    settlement.gaps.push_back(NoRoomForRanges(countable - planned));
  writer.With(*window_, [&](Window& w) { w.Accept(settlement); });
}

}  // namespace gpuprof::impl
