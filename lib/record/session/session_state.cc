#include "lib/record/session/session_state.h"

#include <utility>

#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/record/session/bridge.h"
#include "lib/record/session/runtime.h"
#include "lib/record/session/window_controller.h"

namespace gpuprof::impl {
namespace {

constexpr std::chrono::milliseconds kStartGrace{1500};
constexpr std::size_t kMaxNamesSeen = 256;

std::string Text(std::chrono::nanoseconds time) {
  return HumanTime(static_cast<double>(time.count()));
}

}  // namespace

std::shared_ptr<Recording> Recording::Start(const Options& options,
                                            const std::optional<ClockPair>& since) {
  auto recording = std::make_shared<Recording>();
  const std::lock_guard lock(recording->mutex_);
  recording->status_ = Guarded([&] { return recording->Begin(options, since); });
  if (recording->status_.ok()) return recording;
  if (recording->output_) Registry::Get().Remove(*recording);
  recording->result_ = Stream::WriteEmpty(recording->output_, recording->status_,
                                          After(std::chrono::milliseconds(400)));
  return recording;
}

Status Recording::Begin(const Options& options, const std::optional<ClockPair>& since) {
  Result<Config> config = ReadConfig(options);
  if (!config.ok()) return config.status();
  config_ = *std::move(config);
  if (Status usable = Registry::Usable(); !usable.ok()) return usable;
  if (const std::string injected = InjectedCopy(); !injected.empty()) {
    return {StatusCode::kBusy,
            "Another profiler holds CUPTI: gpuprof in " + Printable(injected) + ".",
            "Its trace gets this program's ranges and labels. To record from the program, do "
            "without `gpuprof run`."};
  }
  const Deadline deadline = After(config_.deadline + kStartGrace);

  Registry& registry = Registry::Get();
  const Result<std::shared_ptr<Output>> output = Stream::Get().MakeOutput(config_, deadline);
  if (!output.ok()) return output.status();
  output_ = *output;
  // Opening a window attaches too. One that opens later must not find out only then that it cannot.
  const bool at_once = !config_.delay && config_.trigger == Config::Trigger::kNone;
  if (Status attached = at_once ? Status() : Collector::Get().Attach(config_, deadline);
      !attached.ok())
    return attached;
  if (since) Stream::Get().AddClockPair(*since);
  registry.Add(shared_from_this());

  in_time_ = !config_.delay;
  if (since && at_once) first_mark_ns_ = since->trace_ns;
  Update(deadline);
  if (!failure_.ok()) return failure_;
  if (config_.delay || config_.duration)
    Spawn("gpuprof-timer", [self = shared_from_this()] { self->RunTimers(); });
  return {};
}

void Recording::RunTimers() {
  for (const auto& [wait, in_time] :
       {std::pair(config_.delay, true), std::pair(config_.duration, false)}) {
    if (!wait) continue;
    if (stopping_.WaitUntil(After(*wait))) return;
    const std::lock_guard lock(mutex_);
    in_time_ = in_time;
    Update();
  }
}

Gap Recording::CaptureRemark() const {
  std::string text = "Only a part of the run was captured, as asked:";
  if (config_.trigger == Config::Trigger::kProfilerApi)
    text += " between cudaProfilerStart and cudaProfilerStop,";
  if (config_.trigger == Config::Trigger::kRange)
    text += " while range " + Quoted(config_.trigger_range) + " was open,";
  if (config_.skip > 0) text += " skipping the first " + std::to_string(config_.skip) + ",";
  if (config_.count)
    text += " at most " + Counted(static_cast<std::uint64_t>(*config_.count), "time") + ",";
  if (config_.delay) text += " after " + Text(*config_.delay) + ",";
  if (config_.duration) text += " for " + Text(*config_.duration) + ",";
  text.back() = '.';
  return {kAllSources, CoverageState::kComplete, text + " Work outside it is in no table."};
}

void Recording::Update(std::optional<Deadline> deadline) {
  const bool wanted =
      !result_ && in_time_ && (config_.trigger == Config::Trigger::kNone || capturing_);
  if (wanted == (window_ != nullptr)) return;
  if (!wanted) {
    closed_ = Collector::Get().Close(std::exchange(window_, nullptr),
                                     deadline.value_or(After(config_.deadline)));
    if (failure_.ok()) failure_ = closed_->status();
    return;
  }
  if (closed_ && Stream::Get().Full(*output_)) {
    if (failure_.ok())
      failure_ = {StatusCode::kResourceExhausted,
                  "Later triggers were ignored, because the memory cap was reached.",
                  "Raise GPUPROF_MEMORY_CAP."};
    return;
  }
  auto window = std::make_shared<Window>();
  window->output = output_;
  window->info.begin_ns = std::exchange(first_mark_ns_, 0);
  if (config_.trigger != Config::Trigger::kNone || config_.delay || config_.duration)
    window->Add(CaptureRemark());
  const Status opened = Collector::Get().Open(
      window, config_, deadline.value_or(After(config_.deadline + kStartGrace)));
  if (opened.ok()) window_ = window;
  if (failure_.ok()) failure_ = opened;
}

void Recording::BeginTrigger() {
  if (depth_++ > 0 || !in_time_) return;
  const std::int64_t taken = triggers_++ - config_.skip;
  capturing_ = taken >= 0 && taken < config_.count.value_or(INT64_MAX);
  Update();
}

void Recording::EndTrigger() {
  const std::lock_guard lock(mutex_);
  if (depth_ == 0 || --depth_ > 0) return;
  capturing_ = false;
  Update();
}

bool Recording::OnRangeBegin(std::string_view domain, std::string_view name) {
  if (config_.trigger != Config::Trigger::kRange) return false;
  if (!RangeMatches(config_.trigger_range, domain, name)) {
    // Other threads' ranges do not wait while a window opens or closes.
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock && triggers_ == 0 && names_seen_.size() < kMaxNamesSeen &&
        names_seen_.count(name) == 0)
      names_seen_.emplace(name);
    return false;
  }
  const std::lock_guard lock(mutex_);
  BeginTrigger();
  return true;
}

void Recording::OnProfilerApi(bool start) {
  if (config_.trigger != Config::Trigger::kProfilerApi) return;
  if (!start) return EndTrigger();
  const std::lock_guard lock(mutex_);
  if (depth_ == 0) BeginTrigger();  // cudaProfilerStart does not nest
}

Status Recording::WhyNoWindow() const {
  if (!failure_.ok()) return failure_;
  const auto never = [](const std::string& why, const std::string& remedy) {
    return Status(StatusCode::kFailedPrecondition, "Nothing was captured: " + why, remedy);
  };
  if (triggers_ > 0) {
    return never("the trigger fired " + Counted(static_cast<std::uint64_t>(triggers_), "time") +
                     ", and none was to be kept.",
                 "Lower GPUPROF_SKIP (--skip), or raise GPUPROF_COUNT (--count).");
  }
  if (config_.delay && !in_time_)
    return never("the program ended before the delay of " + Text(*config_.delay) + ".",
                 "Lower GPUPROF_DELAY (--delay).");
  if (config_.trigger == Config::Trigger::kProfilerApi)
    return never("cudaProfilerStart was never called.",
                 "Call it, or unset GPUPROF_CAPTURE (--capture).");
  const std::vector<std::string> names(names_seen_.begin(), names_seen_.end());
  const std::string hint = Suggest(config_.trigger_range, names);
  return never(
      "no range matched " + Quoted(config_.trigger_range) + ". " +
          (names.empty() ? "No range was seen at all."
                         : "The ranges seen were " + ListNames(names) + "."),
      hint.empty() ? "Name one of the program's ranges in GPUPROF_CAPTURE (--capture)." : hint);
}

Trace Recording::Stop(std::optional<Deadline> deadline) {
  if (Registry::Forked()) return Stream::WriteEmpty(nullptr, Registry::Usable(), {});
  stopping_.Open();
  const std::lock_guard lock(mutex_);
  if (result_) return *result_;
  const Status why_none = window_ || closed_ ? Status() : WhyNoWindow();
  result_.emplace();
  Update(deadline);
  Registry::Get().Remove(*this);
  if (!closed_)
    return *(result_ =
                 Stream::WriteEmpty(output_, why_none, deadline.value_or(After(config_.deadline))));
  std::vector<Segment> segments = Storage::Of(*closed_)->segments();
  // A trigger that opened no window is work that the trace lacks.
  if (!failure_.ok() && closed_->status().ok()) {
    const Trace missed =
        Stream::WriteEmpty(output_, failure_, After(std::chrono::milliseconds(100)));
    for (const Segment& segment : Storage::Of(missed)->segments()) segments.push_back(segment);
  }
  output_ = nullptr;
  closed_.reset();
  return *(result_ = Storage::MakeTrace(std::move(segments), failure_));
}

Trace Recording::Snapshot() {
  if (Registry::Forked()) return Stop();
  const std::lock_guard lock(mutex_);
  if (result_) return *result_;
  if (window_) return Collector::Get().Snapshot(window_, After(config_.deadline));
  return closed_ ? *closed_ : Stream::WriteEmpty(nullptr, WhyNoWindow(), {});
}

}  // namespace gpuprof::impl
