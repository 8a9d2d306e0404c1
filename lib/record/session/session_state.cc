#include "lib/record/session/session_state.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/record/session/runtime.h"
#include "lib/record/sink/empty_trace.h"

namespace gpuprof::impl {
namespace {

using Event = CapturePolicy::Event;
using Trigger = CaptureRules::Trigger;

constexpr std::chrono::milliseconds kStartGrace{1500};
constexpr std::chrono::milliseconds kWaitToWriteFailure{400};

Sources SourcesAskedFor(const Settings& settings) {
  Sources asked = kDefaultSources;
  if (settings.choice.os_calls) asked |= Bit(Source::kOsCalls);
  if (settings.choice.metrics_interval.count() != 0) asked |= Bit(Source::kGpuMetrics);
  if (settings.hot_lines) asked |= Bit(Source::kHotLines);
  return asked;
}

// With the segments of `more`, if it has any.
Trace Restate(const Trace& trace, const Status& status, const Trace& more = {}) {
  std::vector<Segment> segments;
  for (const Storage* storage : {Storage::Of(trace), Storage::Of(more)}) {
    if (storage != nullptr)
      segments.insert(segments.end(), storage->segments().begin(), storage->segments().end());
  }
  return Storage::MakeTrace(std::move(segments), status);
}

}  // namespace

void RangeNames::Note(std::string_view name) {
  constexpr std::size_t kEnough = 256;
  if (names_.size() < kEnough) names_.Intern(std::string(name));
}

std::vector<std::string> RangeNames::Sorted() const {
  std::vector<std::string> names;
  names_.ForEach([&](const std::string& name) { names.push_back(name); });
  std::sort(names.begin(), names.end());
  return names;
}

std::shared_ptr<SessionState> SessionState::Start(Runtime& runtime, const Options& options,
                                                  const std::optional<Injected>& injected) {
  auto session = std::make_shared<SessionState>(runtime, injected);
  session->BeginOrFail(options);
  return session;
}

std::shared_ptr<SessionState> SessionState::StartForOneCall(Runtime& runtime,
                                                            const Options& options) {
  auto session = std::make_shared<SessionState>(runtime, std::nullopt);
  session->one_call_ = true;
  session->BeginOrFail(options);
  return session;
}

void SessionState::BeginOrFail(const Options& options) {
  const MutexLock lock(mutex_);
  status_ = Guarded([&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return Begin(options); });
  if (status_.ok()) return;
  needs_cupti_ = false;
  outlets_.Close();
  CloseWindow(After(kWaitToWriteFailure));
  if (store_) runtime_.Remove(*this);
  result_ = RecordNothing(status_, After(kWaitToWriteFailure));
}

Status SessionState::Begin(const Options& options) {
  Result<Config> config = ReadConfig(options);
  if (!config.ok()) return config.status();
  config_ = *std::move(config);
  if (one_call_) {
    config_.capture = {};
    config_.keep_last.reset();
    config_.max_size.reset();
    config_.live = false;
    config_.saves = {};
  }
  if (config_.max_size && config_.output.empty()) {
    return {StatusCode::kInvalidArgument, "GPUPROF_MAX_SIZE limits files, and there is no output.",
            "Set GPUPROF_OUTPUT too. In memory, GPUPROF_MEMORY_CAP is the limit."};
  }
  policy_ = CapturePolicy(config_.capture);
  if (Status usable = runtime_.Usable(); !usable.ok()) return usable;
  if (const std::string injected = runtime_.bridges().InjectedCopy(); !injected.empty()) {
    return {StatusCode::kBusy,
            "Another profiler holds CUPTI: gpuprof in " + Printable(injected) + ".",
            "Its trace gets this program's ranges and labels. To record from the program, do "
            "without `gpuprof run`."};
  }
  const Deadline deadline = After(config_.deadline + kStartGrace);
  Pipeline& pipeline = runtime_.StartPipeline();
  Result<std::shared_ptr<TraceFile>> file = std::shared_ptr<TraceFile>();
  if (!config_.output.empty())
    file = pipeline.writer.OpenFile(config_.output, config_.overwrite, config_.max_size, deadline);
  if (!file.ok()) return file.status();
  store_ = std::make_shared<TraceStore>(config_.settings.memory_cap, config_.keep_last, *file);
  if (Status opened = OpenOutlets(deadline); !opened.ok()) return opened;
  runtime_.Add(shared_from_this());

  if (config_.capture.sampled()) sampler_.emplace(runtime_, config_, injected_.has_value());
  Apply(Event::kStart, deadline);
  if (!failure_.ok()) return failure_;
  // A window that opens later must not find out only then that it cannot.
  if (!window_) {
    Status attached = pipeline.controller.Attach(config_.settings, deadline);
    if (!attached.ok()) return attached;
  }
  if (sampler_) sampler_->LookForContext(deadline);
  if (config_.capture.delay || config_.capture.duration || config_.capture.every_time)
    Spawn("gpuprof-timer", [self = shared_from_this()] { self->RunTimers(); });
  return {};
}

Status SessionState::OpenOutlets(Deadline deadline) {
  const auto snapshot = [weak = weak_from_this()](const AmendWindow& amend) {
    const std::shared_ptr<SessionState> self = weak.lock();
    return self ? self->Snapshot(amend) : Trace();
  };
  return outlets_.Open(config_.live, config_.saves, snapshot, runtime_.host().sockets,
                       runtime_.pipeline().incidents, deadline);
}

void SessionState::RunTimers() {
  const CaptureRules& rules = config_.capture;
  if (rules.delay) {
    if (stopping_.WaitUntil(After(*rules.delay))) return;
    On(Event::kDelayEnds);
  }
  if (rules.every_time) {
    const auto has_context = [this] { return runtime_.pipeline().facts.has_context.load(); };
    RunPeriods(rules, stopping_, has_context, [this](Event event) {
      On(event);
      return needs_cupti_.load();
    });
  } else if (rules.duration && !stopping_.WaitUntil(After(*rules.duration))) {
    outlets_.BeforeWindowEnd(After(config_.deadline));
    On(Event::kDurationEnds);
  }
}

Status SessionState::Open(const WindowPtr& window, Deadline deadline) {
  Pipeline& pipeline = runtime_.pipeline();
  if (last_closed_ && pipeline.writer.Full(*store_)) {
    return {StatusCode::kResourceExhausted,
            sampler_ ? "The memory cap was reached."
                     : "Later triggers were ignored, because the memory cap was reached.",
            "Raise GPUPROF_MEMORY_CAP."};
  }
  const bool from_the_start = config_.capture.trigger == Trigger::kNone && !config_.capture.delay;
  if (from_the_start && injected_ && !last_closed_) window->begins_at = injected_->since;
  if (const std::string part = policy_.Describe(); !part.empty())
    window->Add({kAllSources, CoverageState::kComplete, part});
  if (config_.max_size) {
    if (last_closed_) pipeline.writer.RotateIfDue(store_->file(), deadline);
    window->Add({kAllSources, CoverageState::kComplete,
                 "The output rotates, and its oldest files are deleted.",
                 "Name its folder, or all its files, to read every window that is left."});
  }
  return sampler_ ? sampler_->Open(window, deadline) : pipeline.controller.Open(window, deadline);
}

void SessionState::OpenWindow(Deadline deadline) {
  const auto window = std::make_shared<Window>(store_, config_.settings);
  const Status opened = Open(window, deadline);
  if (opened.ok()) {
    window_ = window;
    // Or a crash right after a trigger would leave a file of closed windows, which reads as whole.
    // Sampled windows make no claim about the time after them.
    if (last_closed_ && !sampler_ && store_->file() != nullptr)
      runtime_.pipeline().writer.CatchUp(deadline);
    outlets_.OnWindowBegin(
        runtime_.pipeline().writer.With(*window, [](const Window& w) { return w.info.begin_ns; }));
  } else if (sampler_ && last_closed_) {
    // A window that does not open is more unseen time. Another profiler may let go again.
    if (opened.code() != StatusCode::kBusy) sampler_->GiveUp(opened);
    EndSamplingIfGivenUp(deadline);
  } else {
    if (failure_to_open_.ok()) failure_to_open_ = opened;
    if (failure_.ok()) failure_ = opened;
  }
}

void SessionState::CloseWindow(Deadline deadline) {
  if (!window_) return;
  last_closed_ = std::exchange(window_, nullptr);
  if (const std::optional<Gap> remark = outlets_.Remark())
    runtime_.pipeline().writer.With(*last_closed_, [&](Window& w) { w.Add(*remark); });
  if (sampler_) {
    sampler_->Settle(last_closed_, deadline);
    // Detaching must not use up the writer's time.
    if (runtime_.Usable().ok()) deadline = std::max(deadline, After({}));
  }
  const Status status = runtime_.pipeline().controller.Close(last_closed_, deadline);
  if (failure_.ok() && (!status.ok() || failure_.cause().empty())) failure_ = status;
  if (sampler_) EndSamplingIfGivenUp(deadline);
}

// The file says so at once, since the process may never end in good order.
void SessionState::EndSamplingIfGivenUp(Deadline deadline) {
  if (sampler_->status().ok()) return;
  policy_.On(Event::kStop);
  sampler_->Finish(last_closed_, deadline);
  if (failure_.ok()) failure_ = sampler_->status();
}

void SessionState::Apply(Event event, std::optional<Deadline> deadline) {
  if (result_) return;
  const CapturePolicy::Action action = policy_.On(event);
  if (action == CapturePolicy::Action::kOpen)
    OpenWindow(deadline.value_or(After(config_.deadline + kStartGrace)));
  if (action == CapturePolicy::Action::kClose)
    CloseWindow(deadline.value_or(After(config_.deadline)));
  if (policy_.finished()) needs_cupti_ = false;
}

void SessionState::On(Event event) {
  // These come from inside a CUPTI callback, which must not wait for a Session that ignores them.
  const bool in_callback = event == Event::kProfilerStart || event == Event::kProfilerStop;
  if (in_callback && config_.capture.trigger != Trigger::kProfilerApi) return;
  {
    const MutexLock lock(mutex_);
    Apply(event);
  }
  if (needs_cupti_ || !runtime_.WantsDetach(config_.detach) || detach_begun_.exchange(true)) return;
  // The callback must return first.
  if (in_callback) {
    Spawn("gpuprof-detach", [self = shared_from_this()] { self->Detach(); });
  } else {
    Detach();
  }
}

bool SessionState::OnRangeBegin(std::string_view domain, std::string_view name) {
  if (config_.capture.trigger != Trigger::kRange) return false;
  // Without the lock, so that other ranges do not wait while a window opens or closes.
  if (!RangeMatches(config_.capture.trigger_range, domain, name)) {
    ranges_seen_.Note(name);
    return false;
  }
  On(Event::kRangeBegins);
  return true;
}

void SessionState::Detach() {
  const absl::Cleanup done = [this] { detach_ended_.Open(); };
  detach_refusal_ = runtime_.DetachIfLast(config_.deadline);
  if (injected_ && !detach_refusal_.ok())
    std::fprintf(stderr, "gpuprof: %s\n", detach_refusal_.ToString().c_str());
}

Status SessionState::WhyNoWindow() const {
  return failure_.ok() ? policy_.WhyNoWindow(ranges_seen_.Sorted()) : failure_;
}

Trace SessionState::RecordNothing(const Status& why, Deadline deadline) {
  const Sources asked = SourcesAskedFor(config_.settings);
  if (store_ && store_->file() != nullptr)
    runtime_.pipeline().writer.WriteEmptyWindow(store_->file(), EmptyWindow(why, asked), deadline);
  return EmptyTrace(why, asked);
}

Trace SessionState::Finish(Deadline deadline) {
  if (result_) return *result_;
  const Status why_none = window_ || last_closed_ ? Status() : WhyNoWindow();
  Apply(Event::kStop, deadline);
  runtime_.Remove(*this);
  const Deadline writing = std::max(deadline, After(std::chrono::milliseconds(100)));
  if (!last_closed_) {
    result_ = RecordNothing(why_none, writing);
  } else {
    if (sampler_) sampler_->Finish(last_closed_, writing);
    // A trigger that opened no window is work that the trace lacks.
    const Trace missed = failure_to_open_.ok() ? Trace() : RecordNothing(failure_to_open_, writing);
    result_ = Restate(runtime_.pipeline().writer.View(*last_closed_), failure_, missed);
  }
  // Without a context there can have been no GPU work, and so none can be missing.
  const bool has_news = !failure_.ok() || runtime_.pipeline().facts.has_context;
  if (injected_ && !has_news && store_->file() != nullptr)
    runtime_.pipeline().writer.RemoveIfIdle(store_->file(), writing);
  store_ = nullptr;
  last_closed_ = nullptr;
  return *result_;
}

void SessionState::StopBy(Deadline deadline) {
  stopping_.Open();
  if (detach_begun_.exchange(true)) detach_ended_.WaitUntil(deadline);
  outlets_.BeforeWindowEnd(deadline);
  outlets_.Close();
  const MutexLock lock(mutex_);
  Finish(deadline);
}

WindowPtr SessionState::EndWindow() {
  if (runtime_.forked()) return nullptr;
  const MutexLock lock(mutex_);
  if (window_) runtime_.pipeline().controller.Settle(window_, After(config_.deadline));
  return window_;
}

Trace SessionState::Stop() {
  if (runtime_.forked()) return EmptyTrace(runtime_.Usable());
  stopping_.Open();
  const Deadline deadline = After(config_.deadline);
  outlets_.BeforeWindowEnd(deadline);
  outlets_.Close();
  {
    const MutexLock lock(mutex_);
    // A snapshot that the program did not ask for must not prolong its wait.
    Trace trace = Finish(outlets_.any() ? deadline : After(config_.deadline));
    if (!status_.ok() || !runtime_.Usable().ok()) return trace;
  }
  if (runtime_.WantsDetach(config_.detach) && !detach_begun_.exchange(true)) Detach();
  const bool refused = detach_begun_ && detach_ended_.WaitUntil(After(std::chrono::seconds(15))) &&
                       !detach_refusal_.ok();
  const MutexLock lock(mutex_);
  if (refused && result_->status().ok()) result_ = Restate(*result_, detach_refusal_);
  return *result_;
}

Trace SessionState::Snapshot(const AmendWindow& amend) {
  if (runtime_.forked()) return Stop();
  const MutexLock lock(mutex_);
  if (result_) return *result_;
  if (!window_ && !last_closed_) return EmptyTrace(WhyNoWindow());
  const auto with_remark = [&](Window& copy) {
    if (amend) amend(copy);
    if (const std::optional<Gap> remark = outlets_.Remark()) copy.Add(*remark);
  };
  Pipeline& pipeline = runtime_.pipeline();
  Trace trace = window_
                    ? pipeline.controller.Snapshot(window_, After(config_.deadline), with_remark)
                    : pipeline.writer.View(*last_closed_);
  if (failure_to_open_.ok()) return trace;
  return Restate(trace, failure_to_open_, EmptyTrace(failure_to_open_));
}

}  // namespace gpuprof::impl
