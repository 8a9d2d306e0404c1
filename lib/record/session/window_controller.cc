#include "lib/record/session/window_controller.h"

#include <algorithm>
#include <string>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace gpuprof::impl {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Phase = Window::Phase;

// Past a deadline, the producers and then the writer each get this long.
constexpr auto kGrace = 900ms;

// The sources that were asked for, and are off because an earlier window did not ask.
Sources Overruled(const Settings::Choice& asked, const Settings::Choice& in_force) {
  const bool calls = asked.api != ApiTracing::kOff && in_force.api == ApiTracing::kOff;
  return (asked.um && !in_force.um ? kUmSources : 0) | (calls ? kCallSources : 0);
}

Gap OverruledGap(Sources sources) {
  return {
      sources, CoverageState::kOff,
      "A Session that was open already did not ask for it, and the first Session's sources hold.",
      "Ask for it in the outermost Session."};
}

void ExplainOverruled(Sources overruled, Claim& claim) {
  for (Gap& gap : claim.gaps) {
    if (gap.state == CoverageState::kOff && (gap.sources & overruled) != 0)
      gap = OverruledGap(gap.sources);
  }
}

void Merge(Settlement part, Settlement& whole) {
  whole.confirmed |= part.confirmed;
  whole.pending |= part.pending;
  whole.forced |= part.forced;
  if (whole.status.ok()) whole.status = part.status;
  for (Gap& gap : part.gaps) whole.gaps.push_back(std::move(gap));
}

Settlement Failed(const Status& status) { return {0, {}, status}; }

}  // namespace

WindowController::WindowController(const Clock& clock, ChunkWriter& writer)
    : clock_(clock),
      writer_(writer),
      thread_("gpuprof-control", [this](Worker::Wake wake) { PollAll(wake); }) {}

Status WindowController::NoAnswer(const char* doing) const {
  if (attaching_) {
    return {
        StatusCode::kDeadlineExceeded,
        "CUPTI did not attach by the deadline. Attaching waits for every kernel that is running, "
        "and holds up launches meanwhile; threads that launch without pause can delay it too.",
        "Call Start and Stop once before a long or persistent kernel is launched, and before "
        "other threads begin. A later Session works once that kernel has ended."};
  }
  return {StatusCode::kDeadlineExceeded,
          std::string("CUPTI did not answer by the deadline while gpuprof was ") + doing + ".",
          "Raise GPUPROF_DEADLINE; if it happens again, run `gpuprof doctor`."};
}

// Behind a call that has been stuck for long, the whole wait would most likely be in vain.
Deadline WindowController::SoonerIfStuck(Deadline deadline) const {
  return thread_.BusyFor() > 6s ? std::min(deadline, After(1500ms)) : deadline;
}

bool WindowController::AnyWindowLive() const {
  return writer_.CountWindows([](const Window& window) { return window.live(); }) > 0;
}

Status WindowController::AttachAll(const Settings& settings) {
  attaching_ = true;
  const absl::Cleanup done = [this] { attaching_ = false; };
  for (const auto& producer : producers_) {
    if (Status attached = producer->Attach(settings); !attached.ok()) return attached;
  }
  ever_attached_ = true;
  return {};
}

Status WindowController::Attach(const Settings& settings, Deadline deadline) {
  return Run("attaching", SoonerIfStuck(deadline),
             [this, settings] { return AttachAll(settings); });
}

Status WindowController::EnableAll(const WindowPtr& window) {
  if (Status attached = AttachAll(window->settings); !attached.ok()) return attached;
  const Settings::Choice asked = window->settings.choice;
  const bool first =
      writer_.CountWindows([](const Window& w) { return w.phase == Phase::kOpen; }) == 0;
  if (!writer_.Add(window)) return {};
  if (first) choice_in_force_ = asked;
  writer_.With(*window, [&](Window& w) { w.settings.choice = choice_in_force_; });

  enabled_ = true;
  for (const auto& producer : producers_) {
    Result<Claim> claim = producer->Enable(window->settings);
    if (!claim.ok()) return claim.status();
    ExplainOverruled(Overruled(asked, choice_in_force_), *claim);
    writer_.With(*window, [&](Window& w) { w.Accept(*claim); });
  }
  // Being off by default, these have no gap to explain.
  if (asked.metrics_interval.count() != 0 && choice_in_force_.metrics_interval.count() == 0)
    writer_.With(*window, [](Window& w) { w.Add(OverruledGap(Bit(Source::kGpuMetrics))); });
  writer_.Begin(window);
  return {};
}

Status WindowController::Open(const WindowPtr& window, Deadline deadline) {
  Status status =
      Run("starting", SoonerIfStuck(deadline), [this, window] { return EnableAll(window); });
  if (status.ok()) return status;
  // It may have half succeeded, or may succeed yet.
  writer_.Abandon(window);
  thread_.Post([this] { DisableAllIfIdle(); });
  return status;
}

void WindowController::DisableAllIfIdle() {
  if (!enabled_ || AnyWindowLive()) return;
  enabled_ = false;
  for (auto producer = producers_.rbegin(); producer != producers_.rend(); ++producer)
    Quietly([&] { (*producer)->Disable(); });
}

void WindowController::DetachProducers() {
  DisableAllIfIdle();
  for (const auto& producer : producers_) producer->Detach();
}

void WindowController::ReportFailure(const Status& failure) {
  writer_.Report(GapFrom(failure, kAllSources, CoverageState::kPartial),
                 RecordSink::Loss::kLasting);
}

void WindowController::HandOverAll() {
  for (const auto& producer : producers_)
    Guarded([&] { producer->HandOver(); },
            [this](const Status& failure) { ReportFailure(failure); });
}

void WindowController::PollAll(Worker::Wake wake) {
  // Ranges that were logged before the first Session must wait for its window.
  if (!ever_attached_) return;
  const auto wants_it_now = [](const Window& window) {
    return window.live() && (window.store->file() != nullptr || window.store->flight_recorder());
  };
  const bool flush = wake == Worker::Wake::kTick && writer_.CountWindows(wants_it_now) > 0;
  for (const auto& producer : producers_)
    Guarded([&] { producer->Poll(flush); },
            [this](const Status& failure) { ReportFailure(failure); });
  if (flush) HandOverAll();
}

Status WindowController::PollAndWait(Deadline deadline) {
  return Run("enabling the Unified Memory counters", deadline, [this] {
    PollAll(Worker::Wake::kNudge);
    return Status();
  });
}

Settlement WindowController::SettleAll(const WindowPtr& window, Edge edge, bool closing) {
  // The caller may have given up, and the window be gone.
  if (!writer_.With(*window, [](const Window& w) { return w.live(); })) return {};
  edge.claimed = writer_.With(*window, [](const Window& w) { return w.info.sources; });
  edge.alone = closing && writer_.CountWindows([](const Window& w) { return w.live(); }) == 1;
  Settlement settlement;
  for (const auto& producer : producers_) {
    edge.work_pending = settlement.pending;
    Merge(Guarded([&] { return producer->Settle(edge); }, Failed), settlement);
  }
  if (settlement.pending && !edge.last_call) return settlement;
  settlement.pending = false;
  HandOverAll();
  // In the same task, so that of two windows that give up together, the second is alone.
  if (closing) writer_.With(*window, [](Window& w) { w.AdvanceTo(Phase::kSettled); });
  return settlement;
}

Result<Settlement> WindowController::AwaitSettlement(const WindowPtr& window, const Instant& at,
                                                     bool closing, Deadline patience,
                                                     Deadline limit) {
  for (auto pause = 20us;; pause = std::min<std::chrono::microseconds>(2 * pause, 5ms)) {
    const Edge edge{at, 0, Passed(patience)};
    Result<Settlement> settlement =
        Run(closing ? "stopping" : "flushing", limit, [this, window, edge, closing] {
          return Result<Settlement>(SettleAll(window, edge, closing));
        });
    if (!settlement.ok()) {
      // The control thread may be stuck, and what has been gathered so far is worth having.
      writer_.Post([this] { HandOverAll(); });
    }
    if (!settlement.ok() || !settlement->pending) return settlement;
    std::this_thread::sleep_for(pause);
  }
}

void WindowController::Settle(const WindowPtr& window, Deadline deadline) {
  if (!writer_.With(*window, [](const Window& w) { return w.live(); })) return;
  const Instant end = clock_.Now();
  writer_.End(*window, end.trace_ns);
  writer_.Post([] {});  // wakes the writer while the producers settle
  const Result<Settlement> settlement =
      AwaitSettlement(window, end, true, deadline, deadline + kGrace);
  writer_.With(*window, [&](Window& w) {
    w.Accept(settlement.ok() ? *settlement : Failed(settlement.status()));
    w.AdvanceTo(Phase::kSettled);
  });
  // Nobody needs to wait for this.
  thread_.Post([this] { DisableAllIfIdle(); });
}

Status WindowController::Close(const WindowPtr& window, Deadline deadline) {
  Settle(window, deadline);
  return writer_.Close(window, deadline + 2 * kGrace);
}

Trace WindowController::Snapshot(const WindowPtr& window, Deadline deadline,
                                 const AmendWindow& amend) {
  const Instant end = clock_.Now();
  writer_.With(*window, [&](Window& w) { w.evict_as_of_ns = end.trace_ns; });
  const absl::Cleanup resume = [&] {
    writer_.With(*window, [](Window& w) { w.evict_as_of_ns = INT64_MAX; });
  };
  // Long enough for short kernels, and no wait for long ones.
  const Deadline patience = std::min(deadline, After(100ms));
  const Result<Settlement> settlement =
      AwaitSettlement(window, end, false, patience, deadline + kGrace);
  const auto settle = [&](Window& copy) {
    copy.info.end_ns = end.trace_ns;
    copy.info.shared_end = true;
    copy.Accept(settlement.ok() ? *settlement : Failed(settlement.status()));
    if (amend) amend(copy);
  };
  return writer_.Snapshot(window, settle, deadline + 2 * kGrace);
}

}  // namespace gpuprof::impl
