#include "lib/record/session/window_controller.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "lib/base/text.h"
#include "lib/record/host/process.h"
#include "lib/record/session/bridge.h"
#include "lib/record/session/runtime.h"
#include "lib/record/session/window_sources.h"

namespace gpuprof::impl {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// Past a deadline, CUPTI and then the writer each get this long.
constexpr auto kGrace = 900ms;

bool Remove(std::vector<Stream::WindowPtr>& windows, const Stream::WindowPtr& window) {
  const auto found = std::find(windows.begin(), windows.end(), window);
  if (found == windows.end()) return false;
  windows.erase(found);
  return true;
}

Gap HeldBack() {
  return {kCuptiSources, CoverageState::kPartial,
          "GPU work was still running, and CUPTI holds back its record and the finished ones "
          "beside it.",
          "Synchronize first, or raise GPUPROF_DEADLINE."};
}

Status Refusal(const std::string& why, const char* remedy) {
  return {StatusCode::kFailedPrecondition, "Detach refused: " + why, remedy};
}

}  // namespace

Collector& Collector::Get() {
  static auto* const collector = new Collector;
  return *collector;
}

Collector::Collector() : control_("gpuprof-cupti", [this] { Tick(); }) {}

template <class F>
auto Collector::Control(const char* what, Deadline deadline, F task) -> decltype(task()) {
  if (auto result = control_.Run(deadline, std::move(task))) return std::move(*result);
  return Status(StatusCode::kDeadlineExceeded,
                std::string("CUPTI did not answer by the deadline while gpuprof was ") + what + ".",
                "Raise GPUPROF_DEADLINE, or call Start once before other threads begin to launch; "
                "if it happens again, run `gpuprof doctor`.");
}

Status Collector::CheckNotStuck(const Config& config) const {
  // Tasks would only pile up behind a call that is stuck.
  if (control_.BusyFor() > config.deadline + 2s) {
    return {StatusCode::kDeadlineExceeded, "CUPTI has not returned from an earlier call.",
            "Restart the process, and run `gpuprof doctor`."};
  }
  return {};
}

Status Collector::Attach(const Config& config, Deadline deadline) {
  if (Status stuck = CheckNotStuck(config); !stuck.ok()) return stuck;
  return Control("attaching", deadline,
                 [this, path = config.cupti_path] { return DoAttach(path); });
}

Status Collector::DoAttach(const std::string& cupti_path) {
  if (tracer_ == nullptr) {
    const Result<Tracer*> loaded = Tracer::Load(cupti_path, *this);
    if (!loaded.ok()) return loaded.status();
    tracer_ = *loaded;
  }
  Status attached = tracer_.load()->Attach();
  stream_.Describe(tracer_.load()->description());
  if (attached.ok()) nvtx_ = ReceiveNvtx();
  return attached;
}

Status Collector::Open(const Stream::WindowPtr& window, const Config& config, Deadline deadline) {
  if (Status stuck = CheckNotStuck(config); !stuck.ok()) return stuck;
  Status status =
      Control("starting", deadline, [this, window, config] { return DoOpen(window, config); });
  if (status.ok()) return status;
  // It may have half succeeded, or may succeed yet.
  control_.Post([this, window] {
    if (Remove(open_, window) && open_.empty()) tracer_.load()->Disable();
    DoRelease(window, true);
    stream_.Abandon(window);
  });
  return status;
}

Status Collector::DoOpen(const Stream::WindowPtr& window, const Config& config) {
  if (Status attached = DoAttach(config.cupti_path); !attached.ok()) return attached;
  Tracer& tracer = *tracer_;
  const bool first = open_.empty();
  if (first) settings_ = config.settings;
  // Work from between Sessions may be waiting in a buffer. The reader tells it apart by its lack of
  // a call, so a flush, which can be slow, is needed only where that will not do.
  const bool by_calls = settings_.api != ApiTracing::kOff && settings_.kernel_glob.empty();
  if (live_.empty() && !by_calls && !tracer.Delivered(tracer.Mark()))
    std::ignore = tracer.Flush(false);
  for (const Stream::WindowPtr& other : live_) {
    stream_.Update(*other, [](Window& w) {
      if (w.info.end_ns != 0) w.info.shared_end = w.overlapped = true;
    });
  }
  stream_.Update(*window, [&](Window& w) {
    DescribeSources(config.settings, settings_, nvtx_, w.info);
    w.overlapped = !live_.empty();
    w.info.shared_begin = w.overlapped || !tracer.Delivered(tracer.Mark());
  });
  stream_.Open(window);
  live_.push_back(window);
  open_.push_back(window);
  if (Status enabled = first ? tracer.Enable(settings_) : Status(); !enabled.ok()) return enabled;

  um_awaits_cuda_ = settings_.um;
  if (settings_.um && (!devices_.empty() || tracer.driver().Initialized())) StartUnifiedMemory();
  control_.SetTicking(true);
  stream_.Begin(window);
  return {};
}

void Collector::StartUnifiedMemory() {
  um_awaits_cuda_ = false;
  for (const Gap& gap : tracer_.load()->EnableUnifiedMemory()) stream_.AddGap(gap);
}

// The counters cannot be enabled before cuInit, and must be before the first fault.
void Collector::OnCudaStarting() {
  Registry::Get().WatchExit();
  if (!um_awaits_cuda_) return;
  const Status status = Control("enabling the Unified Memory counters", After(5s), [this] {
    if (um_awaits_cuda_) StartUnifiedMemory();
    return Status();
  });
  if (!status.ok()) stream_.AddGap(GapFrom(status, kUmSources, CoverageState::kPartial));
}

void Collector::OnThreadName(const ThreadInfo& thread) { NameThread(thread, true); }

void Collector::OnProfilerApi(bool start) { Registry::Get().OnProfilerApi(start); }

void Collector::LearnDevices() {
  if (!devices_.empty()) return;
  devices_ = tracer_.load()->driver().Devices();
  std::vector<DeviceInfo> infos;
  infos.reserve(devices_.size());
  for (const DeviceFacts& device : devices_) infos.push_back(device.info);
  if (!infos.empty()) stream_.SetDevices(std::move(infos));
}

void Collector::Tick() {
  if (open_.empty() || !stream_.Streaming()) return;
  LearnDevices();
  const Status flushed = tracer_.load()->Flush(false);
  if (!flushed.ok()) stream_.AddGap(GapFrom(flushed, kCuptiSources, CoverageState::kPartial));
  tracer_.load()->Cut();
}

Result<Collector::Mark> Collector::DoFlush(Mark mark) {
  Tracer& tracer = *tracer_;
  // With managed memory a flush takes 10 ms or more, so it is repeated only if GPU work ended
  // during it.
  for (int flushes = 0; flushes < 2; ++flushes) {
    const std::int64_t began_ns = stream_.Now().trace_ns;
    if (Status flushed = tracer.Flush(false); !flushed.ok()) return flushed;
    mark.delivered = tracer.Delivered(mark.buffers);
    if (!mark.delivered || !settings_.um || tracer.LatestGpuEnd() < began_ns) break;
  }
  if (mark.delivered) tracer.Cut();
  return mark;
}

Result<Collector::Mark> Collector::DoMarkEnd(const Stream::WindowPtr& window) {
  Tracer& tracer = *tracer_;
  Mark mark{stream_.Now().trace_ns};
  Remove(open_, window);
  if (open_.empty()) tracer.Disable();
  mark.buffers = tracer.Mark();
  LearnDevices();
  stream_.Update(*window, [&](Window& w) {
    w.info.end_ns = mark.time_ns;
    w.overlapped |= live_.size() > 1;
    w.info.shared_end = live_.size() > 1 || settings_.api != ApiTracing::kOff;
    DescribeDevices(devices_, um_awaits_cuda_, w.info);
  });
  return DoFlush(mark);
}

Result<Collector::Mark> Collector::AwaitDelivery(Result<Mark> mark, Deadline deadline) {
  for (auto pause = 20us; mark.ok() && !mark->delivered && !Passed(deadline);
       pause = std::min<std::chrono::microseconds>(2 * pause, 5ms)) {
    std::this_thread::sleep_for(pause);
    mark = Control("flushing", deadline + kGrace, [this, last = *mark] { return DoFlush(last); });
  }
  return mark;
}

void Collector::DoRelease(const Stream::WindowPtr& window, bool delivered) {
  if (!Remove(live_, window)) return;
  Tracer& tracer = *tracer_;
  // A forced flush would cost the other windows the times of their running work.
  if (!delivered) {
    const bool forced = live_.empty() && tracer.Flush(true).ok();
    tracer.Cut();
    stream_.Update(*window, [&](Window& w) {
      w.info.forced = forced;
      if (!forced && w.status.ok()) w.Add(HeldBack());
    });
  }
  if (!live_.empty()) return;
  tracer.Discard();
  um_awaits_cuda_ = false;
  control_.SetTicking(false);
}

Trace Collector::Close(const Stream::WindowPtr& window, Deadline deadline) {
  const std::int64_t asked_ns = stream_.Now().trace_ns;
  stream_.Post([] {});  // wakes the writer while CUPTI flushes
  const Result<Mark> mark = AwaitDelivery(
      Control("stopping", deadline + kGrace, [this, window] { return DoMarkEnd(window); }),
      deadline);
  const auto release = [this, window, delivered = mark.ok() && mark->delivered] {
    DoRelease(window, delivered);
    return Status();
  };
  Status status = mark.status();
  if (mark.ok() && !mark->delivered) {
    status = Control("flushing", deadline + kGrace, release);
  } else {
    control_.Post(release);
  }
  if (!status.ok()) {
    stream_.Update(*window, [&](Window& w) {
      w.Fail(status, kCuptiSources);
      if (w.info.end_ns == 0) w.info.end_ns = asked_ns;
    });
    stream_.Post([this] { tracer_.load()->Cut(); });  // the control thread may be stuck
  }
  return stream_.Close(window, deadline + 2 * kGrace);
}

Trace Collector::Snapshot(const Stream::WindowPtr& window, Deadline deadline) {
  const std::int64_t end_ns = stream_.Now().trace_ns;
  const Result<Mark> first = Control("flushing", deadline + kGrace, [this, end_ns] {
    LearnDevices();
    return DoFlush({end_ns, tracer_.load()->Mark()});
  });
  // Long enough for short kernels, and no wait for long ones.
  const Result<Mark> mark = AwaitDelivery(first, std::min(deadline, After(100ms)));
  Result<WindowInfo> devices = mark.status();
  if (mark.ok()) {
    devices = Control("flushing", deadline + kGrace, [this]() -> Result<WindowInfo> {
      tracer_.load()->Cut();
      WindowInfo info;
      info.sources = settings_.um ? kAllSources : 0;
      DescribeDevices(devices_, um_awaits_cuda_, info);
      return info;
    });
  }
  const auto finish = [&](Window& copy) {
    copy.info.end_ns = end_ns;
    copy.info.shared_end = true;
    for (const Gap& gap : devices->gaps) copy.Add(gap);
    if (!devices.ok()) return copy.Fail(devices.status(), kCuptiSources);
    if (!mark->delivered) copy.Add(HeldBack());
  };
  return stream_.Snapshot(window, finish, deadline + 2 * kGrace);
}

Status Collector::CheckSafeToDetach() {
  Tracer& tracer = *tracer_;
  if (!live_.empty())
    return Refusal("a Session is still waiting for its work.", "Try again later.");
  // Threads that began to use CUDA since the last Session show themselves in a short trace.
  if (Status enabled = tracer.Enable({false, ApiTracing::kAll, "", false}); !enabled.ok())
    return enabled;
  std::this_thread::sleep_for(20ms);
  tracer.Disable();
  Status flushed = tracer.Flush(true);
  tracer.Cut();
  tracer.Discard();
  if (!flushed.ok()) return flushed;
  if (tracer.SawGraphs()) {
    return Refusal(
        "this process has used CUDA graphs under CUPTI, and replaying one after cuptiFinalize can "
        "fail.",
        "Leave CUPTI attached.");
  }
  return {};
}

Status Collector::Detach() {
  Tracer* tracer = tracer_;
  if (tracer == nullptr) return {};
  const Deadline deadline = After(14s);
  const Result<bool> attached =
      Control("detaching", deadline, [tracer]() -> Result<bool> { return tracer->attached(); });
  if (!attached.ok() || !*attached) return attached.status();
  const auto caller = static_cast<std::uint32_t>(gettid());
  void* context = tracer->driver().CurrentContext();
  Status status =
      Control("checking that it can detach", deadline - 5s, [this, tracer, caller, context] {
        if (Status safe = CheckSafeToDetach(); !safe.ok()) return safe;
        for (const std::uint32_t thread : tracer->CudaThreads()) {
          if (thread == caller ||
              access(("/proc/self/task/" + std::to_string(thread)).c_str(), F_OK) != 0)
            continue;
          return Refusal("thread " + std::to_string(thread) +
                             " uses CUDA and is still alive, and a call of its during "
                             "cuptiFinalize could crash.",
                         "Join the other CUDA threads first.");
        }
        return context == nullptr ? Status() : tracer->driver().Synchronize(context);
      });
  // A task of its own, so that it never runs after the caller has given up and gone on launching.
  if (status.ok()) status = Control("detaching", deadline, [tracer] { return tracer->Detach(); });
  if (status.ok()) stream_.NewAttachment();
  return status;
}

}  // namespace gpuprof::impl
