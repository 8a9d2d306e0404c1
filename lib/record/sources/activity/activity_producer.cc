#include "lib/record/sources/activity/activity_producer.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "lib/base/cuda_results.h"
#include "lib/base/guard.h"
#include "lib/record/sources/activity/early_memory.h"

namespace gpuprof::impl {
namespace {

constexpr Sources kAlways = kGpuWork | Bit(Source::kAllocations);
// How long buffers may be stuck at their limit, or a Stop may wait, before gpuprof looks into it.
constexpr std::int64_t kStallNs = 250'000'000;
constexpr std::int64_t kProbePeriodNs = 50'000'000;

Gap HeldBack(Sources sources) {
  return {sources, CoverageState::kPartial,
          "GPU work was still running, and CUPTI holds back its record and the finished ones "
          "beside it.",
          "Synchronize first, or raise GPUPROF_DEADLINE."};
}

// Without this, a worker that is killed before its first records are written would pass for a
// helper that only loaded the driver.
Gap MayHaveWorked() {
  return {kGpuWork, CoverageState::kPartial,
          "The process had started CUDA, and may have run more than the trace shows."};
}

Gap ForcedByCap() {
  return {kGpuWork | kUmSources, CoverageState::kPartial,
          "A long kernel held CUPTI's buffers until they reached the memory cap, so the work that "
          "was running then has no times, and was not waited for.",
          "Raise GPUPROF_MEMORY_CAP."};
}

}  // namespace

ActivityProducer::ActivityProducer(const ProducerContext& context, CuptiClient& cupti,
                                   CudaFacts& facts, LabelBook& labels,
                                   std::function<void()> on_cuda_starting)
    : context_(context),
      cupti_(cupti),
      facts_(facts),
      on_cuda_starting_(std::move(on_cuda_starting)),
      kinds_(cupti, facts.calls),
      buffers_(context, cupti, facts, labels) {
  cupti.Listen(*this);
}

Status ActivityProducer::OnAttach() {
  const Status status = cupti_.EnableResourceCallback(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
  return status.ok() ? cupti_.EnableResourceCallback(CUPTI_CBID_RESOURCE_CONTEXT_CREATED) : status;
}

// This waits, once in a process, inside cuInit. Enabling the counters right here would leave the
// application at CUPTI's mercy, with no deadline.
void ActivityProducer::OnResource(CUpti_CallbackId id,
                                  const CUpti_ResourceData& /*resource*/) noexcept {
  if (id != CUPTI_CBID_RESOURCE_CU_INIT_FINISHED && id != CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
    return;
  cuda_started_ = true;
  Quietly([&] {
    on_cuda_starting_();
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
      context_.sink.Report(MayHaveWorked(), RecordSink::Loss::kIfCutShort);
    if (!um_awaits_cuda_) return;
    const Status polled = context_.control.PollAndWait(After(std::chrono::seconds(5)));
    if (polled.ok()) return;
    context_.sink.Report(GapFrom(polled, kUmSources, CoverageState::kPartial),
                         RecordSink::Loss::kLasting);
  });
}

Sources ActivityProducer::SourcesFor(const Settings::Choice& choice) const {
  const bool calls = choice.api != ApiTracing::kOff && !facts_.calls_by_callback;
  return kAlways | (choice.um ? kUmSources : 0) | (calls ? kCallSources : 0) |
         (choice.nvtx_markers ? Bit(Source::kNvtx) : 0);
}

Status ActivityProducer::StartKeeping(const Settings& settings) {
  // Each time, since a client that never subscribes may have put its own callbacks in.
  if (Status registered = buffers_.Register(); !registered.ok()) return registered;
  // What is left from before belongs to no window. The reader tells it apart by its lack of a call,
  // where it can.
  const bool by_calls =
      settings.choice.api != ApiTracing::kOff && settings.choice.kernel_glob.empty();
  if (buffers_.OldestLoan() && !by_calls) std::ignore = Flush(false);
  std::ignore = buffers_.TakeDropped();
  choice_ = settings.choice;
  claimed_ = 0;
  kernels_that_died_ = 0;
  return {};
}

Result<Claim> ActivityProducer::Enable(const Settings& settings) {
  if (!enabled_) {
    if (Status started = StartKeeping(settings); !started.ok()) return started;
    enabled_ = true;
  }
  // An earlier window may still be waiting for records that this one would not keep.
  const Settings::Choice& choice = settings.choice;
  choice_.um |= choice.um;
  choice_.nvtx_markers |= choice.nvtx_markers;
  if (choice.api != ApiTracing::kOff) choice_.api = choice.api;
  if (choice.kernel_glob != choice_.kernel_glob) choice_.kernel_glob.clear();

  Claim claim{SourcesFor(choice)};
  claimed_ |= claim.sources;
  claim.kernel_filter = choice_.kernel_glob;
  claim.shared_begin = buffers_.OldestLoan().has_value();
  if (!choice.um) {
    claim.gaps.push_back({kUmSources, CoverageState::kOff,
                          "The Unified Memory counters were turned off.",
                          RowOf(Source::kUmGpuFaults).turn_on});
  }
  buffers_.Keep(choice_, settings.memory_cap);
  const ApiTracing calls = facts_.calls_by_callback ? ApiTracing::kOff : choice.api;
  if (Status enabled = kinds_.Enable(calls, choice.nvtx_markers); !enabled.ok()) return enabled;

  um_awaits_cuda_ = choice_.um;
  if (devices_.empty() && !cupti_.driver().Initialized()) return claim;
  context_.sink.Report(MayHaveWorked(), RecordSink::Loss::kIfCutShort);
  if (choice_.um) StartUnifiedMemory();
  return claim;
}

void ActivityProducer::StartUnifiedMemory() {
  um_gaps_ = kinds_.EnableUnifiedMemory();
  um_awaits_cuda_ = false;
  // At once as well, for a file whose process is killed before it can settle.
  for (const Gap& gap : um_gaps_) context_.sink.Report(gap, RecordSink::Loss::kLasting);
}

void ActivityProducer::LearnDevices() {
  if (!devices_.empty()) return;
  devices_ = cupti_.driver().Devices();
  if (devices_.empty()) return;
  context_.sink.Describe([&](ProcessInfo& process) {
    process.devices.clear();
    for (const DeviceFacts& device : devices_) process.devices.push_back(device.info);
  });
}

Status ActivityProducer::Flush(bool forced) {
  if (Status health = cupti_.Health(); !health.ok()) return health;
  const CuptiLibrary& cupti = cupti_.library();
  Status status = cupti.Check(cupti.ActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0),
                              "cuptiActivityFlushAll");
  if (std::optional<Gap> dropped = buffers_.TakeDropped()) {
    dropped->sources &= claimed_;
    if (enabled_) context_.sink.Report(*dropped, RecordSink::Loss::kOfTheMoment);
  }
  return status;
}

// A running kernel holds back every buffer after its own. Letting them go costs it its times, so
// that is done only once records are being lost anyway, or nobody wants them.
void ActivityProducer::RelieveBuffers() {
  if (!buffers_.AtLimit() || !Flush(false).ok() || !buffers_.AtLimit()) return;
  const bool stalled = ClockNs(CLOCK_MONOTONIC) - buffers_.last_return_steady_ns() > kStallNs;
  if (enabled_ && !stalled && buffers_.CanDecline()) return;
  if (enabled_) context_.sink.Report(ForcedByCap(), RecordSink::Loss::kLasting);
  std::ignore = Flush(true);
}

void ActivityProducer::Poll(bool flush) {
  if (!cupti_.attached()) return;
  if (um_awaits_cuda_ && cuda_started_) StartUnifiedMemory();
  RelieveBuffers();
  if (!flush || !enabled_) return;
  LearnDevices();
  const Status flushed = Flush(false);
  if (flushed.ok()) return;
  context_.sink.Report(GapFrom(flushed, kCuptiSources, CoverageState::kPartial),
                       RecordSink::Loss::kOfTheMoment);
}

Result<bool> ActivityProducer::FlushUpTo(const Edge& edge) {
  // Unified Memory events arrive with the flush after their kernel's end. With managed memory a
  // flush takes 10 ms or more, so it is repeated only if GPU work ended during it.
  for (int flushes = 1;; ++flushes) {
    const std::int64_t began_ns = context_.clock.TraceNs();
    if (Status flushed = Flush(false); !flushed.ok()) return flushed;
    if (buffers_.OldestLoan().value_or(INT64_MAX) <= edge.at.steady_ns) return false;
    // All that was launched before the edge had ended by the end of the first.
    if (flushes == 2 || !choice_.um || buffers_.LatestGpuEnd() < began_ns) return true;
  }
}

void ActivityProducer::DescribeDevices(const Edge& edge, std::vector<Gap>& gaps) const {
  if (devices_.empty()) {
    gaps.push_back({kCuptiSources, CoverageState::kComplete,
                    "CUDA was not initialized: the program made no CUDA call, or found no GPU."});
  }
  if ((edge.claimed & kUmSources) == 0) return;
  for (const Gap& gap : UnifiedMemoryLimits(devices_)) gaps.push_back(gap);
  if (um_awaits_cuda_ && !devices_.empty()) {
    gaps.push_back({kUmSources, CoverageState::kUnavailable,
                    "CUPTI did not announce that CUDA had started, so the Unified Memory counters "
                    "were never enabled.",
                    "Call cudaFree(nullptr) before Start."});
  }
}

// Work in a dead context never ends. If no call has shown that, the driver is asked now and then.
int ActivityProducer::DeadContextError(const Edge& edge, bool work_pending) {
  if (facts_.context_error != 0 || !work_pending) return facts_.context_error;
  const std::int64_t now_ns = ClockNs(CLOCK_MONOTONIC);
  const bool due = now_ns - std::max(edge.at.steady_ns, last_probe_steady_ns_) > kProbePeriodNs;
  if (!due && !edge.last_call) return 0;
  last_probe_steady_ns_ = now_ns;
  const Driver& driver = cupti_.driver();
  const int result = driver.InEachContext(nullptr, [&] {
    int least = 0;
    int greatest = 0;
    return driver.Call("cuCtxGetStreamPriorityRange", &least, &greatest);
  });
  if (EndsContext(result)) facts_.context_error = result;
  return facts_.context_error;
}

void ActivityProducer::GiveUpOnDeadContext(int error, const Edge& edge, bool delivered,
                                           Settlement& settlement) {
  settlement.status = {StatusCode::kFailedPrecondition,
                       "A CUDA context died of " + cupti_.driver().ErrorName(error) +
                           ". The work that it had not finished is left out, since it may never "
                           "have run.",
                       "Fix that GPU error; compute-sanitizer can show where it happens."};
  Gap gap = GapFrom(settlement.status, kGpuWork | kUmSources, CoverageState::kPartial);
  if (!delivered && edge.alone) {
    buffers_.DropUntimedWork(true);
    delivered = Flush(true).ok();
    kernels_that_died_ += buffers_.DropUntimedWork(false);
  }
  if (kernels_that_died_ > 0) {
    // The reader takes a count on the kernels alone as the reason for launches without a record.
    Gap kernels = GapFrom(settlement.status, Bit(Source::kKernels), CoverageState::kPartial);
    kernels.records = kernels_that_died_;
    settlement.gaps.push_back(kernels);
    gap.sources &= ~kernels.sources;
  }
  if (!delivered) gap.sources |= settlement.confirmed;
  settlement.gaps.push_back(gap);
}

Settlement ActivityProducer::Settle(const Edge& edge) {
  Settlement settlement;
  LearnDevices();
  DescribeDevices(edge, settlement.gaps);
  const Result<bool> delivered = FlushUpTo(edge);
  if (!delivered.ok()) {
    settlement.status = delivered.status();
    return settlement;
  }
  settlement.confirmed = claimed_;
  if (const int error = DeadContextError(edge, !*delivered)) {
    GiveUpOnDeadContext(error, edge, *delivered, settlement);
  } else if (!*delivered && !edge.last_call) {
    settlement.pending = true;
  } else if (!*delivered) {
    // A forced flush would cost the other windows the times of their running work.
    settlement.forced = edge.alone && Flush(true).ok();
    if (!settlement.forced) settlement.gaps.push_back(HeldBack(claimed_));
  }
  return settlement;
}

void ActivityProducer::Disable() {
  enabled_ = false;
  um_awaits_cuda_ = false;
  buffers_.Discard();
  if (cupti_.attached() && cupti_.Health().ok()) kinds_.Disable();
}

void ActivityProducer::Detach() {
  // Disabling the counters takes two seconds, unless there has been managed memory to watch.
  std::optional<ManagedByte> byte;
  if (kinds_.counting_unified_memory()) byte.emplace(cupti_.driver());
  kinds_.DisableForGood();
  std::ignore = Flush(true);
  buffers_.WriteOff();
}

}  // namespace gpuprof::impl
