#include "lib/record/session/sampler.h"

#include <cstdio>
#include <string>
#include <tuple>
#include <utility>

#include "lib/base/text.h"
#include "lib/record/session/runtime.h"

namespace gpuprof::impl {
namespace {

std::int64_t MonotonicNs() { return ClockNs(CLOCK_MONOTONIC); }

Status MustStay(const char* why, const char* remedy) {
  return {StatusCode::kFailedPrecondition, why, remedy};
}

// These have not been shown to survive being switched off and on at moments that the program did
// not choose.
Status CheckSourcesLetGo(const Settings::Choice& choice) {
  if (choice.um) {
    return MustStay("Switching the Unified Memory counters off allocates and frees managed memory.",
                    "Sample without GPUPROF_UM (--um).");
  }
  if (choice.metrics_interval.count() != 0) {
    return MustStay("GPU metrics hold the device's counters.",
                    "Sample without GPUPROF_GPU_METRICS (--gpu-metrics).");
  }
  if (choice.nvtx_markers) {
    return MustStay("NVTX reports to CUPTI, and would call it while it is detached.",
                    "Name libgpuprof.so in NVTX_INJECTION64_PATH.");
  }
  return {};
}

void ExplainUnifiedMemory(Window& window) {
  for (Gap& gap : window.info.gaps) {
    if (gap.state != CoverageState::kOff || gap.sources != kUmSources) continue;
    gap.cause = "Sampled windows have the Unified Memory counters only if they are asked for.";
    gap.remedy = "Set GPUPROF_UM=1 (--um on), which keeps gpuprof attached between them.";
  }
}

Gap RemarkOn(const Status& status) {
  return GapFrom(status, kAllSources, CoverageState::kComplete);
}

}  // namespace

Sampler::Sampler(Runtime& runtime, const Config& config, bool injected)
    : runtime_(runtime),
      config_(config),
      injected_(injected),
      unseen_since_steady_ns_(MonotonicNs()) {}

// CUPTI announces only the contexts that are made while it is attached.
void Sampler::LookForContext(Deadline deadline) const {
  // An injected Session has seen them all, and may be inside cuInit.
  if (injected_) return;
  Pipeline& pipeline = runtime_.pipeline();
  const Driver& driver = pipeline.cupti.driver();
  void* const callers = driver.CurrentContext();
  std::ignore = pipeline.controller.Run("starting", deadline, [&pipeline, &driver, callers] {
    if (driver.Initialized() && driver.InEachContext(callers, [] { return 1; }) == 1)
      pipeline.facts.has_context = true;
    return Status();
  });
}

Status Sampler::Open(const WindowPtr& window, Deadline deadline) {
  Pipeline& pipeline = runtime_.pipeline();
  window->info.sampled.emplace();
  // Other threads launch while it opens, and their calls may have begun unheard.
  window->info.shared_begin = config_.settings.choice.api != ApiTracing::kOff;
  const std::int64_t began_ns = MonotonicNs();
  Status opened = pipeline.controller.Open(window, deadline);
  const std::int64_t now_ns = MonotonicNs();
  const std::int64_t stall_ns = detached_ ? now_ns - began_ns : 0;
  JudgeStall("Attaching", stall_ns);
  if (!opened.ok()) return opened;
  detached_ = false;
  pipeline.writer.With(*window, [&](Window& w) {
    w.info.sampled->unseen_before_ns = now_ns - unseen_since_steady_ns_;
    w.info.sampled->attach_ns = stall_ns;
    ExplainUnifiedMemory(w);
  });
  return opened;
}

Status Sampler::Detach() {
  if (Status lets_go = CheckSourcesLetGo(config_.settings.choice); !lets_go.ok()) return lets_go;
  // Its record has been given up, so nothing would show that such a kernel has ended.
  if (work_outlasted_window_) {
    return MustStay(
        "GPU work was still running at a window's deadline, and detaching would hold "
        "up every launch until it ends.",
        "Sampling is not for programs with persistent kernels.");
  }
  return runtime_.DetachBetweenWindows();
}

void Sampler::Settle(const WindowPtr& window, Deadline deadline) {
  Pipeline& pipeline = runtime_.pipeline();
  unseen_since_steady_ns_ = MonotonicNs();
  pipeline.controller.Settle(window, deadline);
  // At exit, there is no point in detaching.
  if (!runtime_.Usable().ok()) return;
  work_outlasted_window_ |= Passed(deadline);

  // A range's own thread has waited for the window's work too.
  const bool by_range = config_.capture.trigger == CaptureRules::Trigger::kRange;
  const std::int64_t began_ns = by_range ? unseen_since_steady_ns_ : MonotonicNs();
  const Status detached = Detach();
  const std::int64_t stall_ns = MonotonicNs() - began_ns;
  detached_ = detached.ok();
  const Status staying(StatusCode::kOk,
                       "gpuprof stayed attached after a sampled window, which slows the program "
                       "between windows too. " +
                           detached.cause(),
                       detached.remedy());
  if (!detached_ && !std::exchange(told_of_staying_, true)) Print(staying);
  JudgeStall("Detaching", stall_ns);
  pipeline.writer.With(*window, [&](Window& w) {
    w.info.sampled->detach_ns = stall_ns;
    w.info.sampled->stayed_attached = !detached_;
    if (detached_) return;
    w.Add(RemarkOn(staying));
    if (w.status.ok() && w.status.cause().empty()) w.status = staying;
  });
}

void Sampler::Finish(const WindowPtr& last, Deadline deadline) const {
  const std::int64_t unseen_ns = MonotonicNs() - unseen_since_steady_ns_;
  const auto amend = [&](Window& w) {
    w.info.sampled->unseen_after_ns = unseen_ns;
    if (!status_.ok()) w.Add(RemarkOn(status_));
  };
  runtime_.pipeline().writer.Amend(last, amend, deadline);
}

void Sampler::JudgeStall(const char* doing, std::int64_t stall_ns) {
  if (stall_ns <= config_.max_stall.count()) return;
  GiveUp({StatusCode::kDeadlineExceeded,
          std::string(doing) + " took " + HumanTime(static_cast<double>(stall_ns)) +
              ". It waits for running kernels, and holds up launches meanwhile.",
          "Sampling is not for programs with long or persistent kernels. To allow such a stall, "
          "raise GPUPROF_MAX_STALL (--max-stall)."});
}

void Sampler::GiveUp(const Status& why) {
  if (!status_.ok()) return;
  status_ = {why.code(), "Sampling was given up. " + why.cause(), why.remedy()};
  Print(status_);
}

void Sampler::Print(const Status& status) const {
  if (injected_)
    std::fprintf(stderr, "gpuprof: %s %s\n", status.cause().c_str(), status.remedy().c_str());
}

void RunPeriods(const CaptureRules& rules, Latch& stopping,
                const std::function<bool()>& has_context,
                const std::function<bool(CapturePolicy::Event)>& send) {
  using Event = CapturePolicy::Event;
  const bool timed = rules.trigger == CaptureRules::Trigger::kNone;
  // Or the first window would be over before CUDA had started.
  while (timed && !has_context()) {
    if (stopping.WaitUntil(After(std::chrono::milliseconds(50)))) return;
  }
  const std::chrono::nanoseconds period = *rules.every_time;
  for (Deadline begin = After({});;) {
    if (timed && (stopping.WaitUntil(After(*rules.duration)) || !send(Event::kDurationEnds)))
      return;
    // Periods that have gone by in the meantime are left out.
    begin += ((After({}) - begin) / period + 1) * period;
    if (stopping.WaitUntil(begin) || !send(Event::kPeriodBegins)) return;
  }
}

}  // namespace gpuprof::impl
