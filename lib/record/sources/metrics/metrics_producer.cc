#include "lib/record/sources/metrics/metrics_producer.h"

#include <chrono>
#include <string>
#include <utility>

#include "lib/base/guard.h"

namespace gpuprof::impl {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

constexpr Sources kMetricsSource = Bit(Source::kGpuMetrics);
constexpr std::uint32_t kMostDevices = 64;

Gap SamplingWasLate(const char* cause) {
  return {kMetricsSource, CoverageState::kPartial, cause,
          "Record again; if it happens again, run `gpuprof doctor`."};
}

}  // namespace

MetricsProducer::MetricsProducer(const ProducerContext& context, CuptiClient& cupti,
                                 std::function<void()> on_loaded)
    : context_(context), cupti_(cupti), on_loaded_(std::move(on_loaded)) {
  cupti.Listen(*this);
}

std::optional<SamplingRequest> MetricsProducer::request() const {
  const MutexLock lock(mutex_);
  return request_;
}

// This waits inside the call that makes the context, or a short program would end unsampled.
void MetricsProducer::OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) noexcept {
  if (id != CUPTI_CBID_RESOURCE_CONTEXT_CREATED) return;
  std::uint32_t device = 0;
  if (cupti_.library().GetDeviceId(resource.context, &device) != CUPTI_SUCCESS) return;
  if (device < kMostDevices) devices_seen_ |= std::uint64_t{1} << device;
  if (thread_ != nullptr) Quietly([&] { Sample(device); });
}

void MetricsProducer::Sample(std::uint32_t device) {
  const std::optional<SamplingRequest> wanted = request();
  if (!wanted || thread_.load()->Sample(device, *wanted, After(4s))) return;
  context_.sink.Report(
      SamplingWasLate("CUPTI was slow to begin sampling, so the first is missing."),
      RecordSink::Loss::kOfTheMoment);
}

std::set<std::uint32_t> MetricsProducer::DevicesInUse() const {
  const Driver& driver = cupti_.driver();
  int count = 0;
  if (driver.Call("cuDeviceGetCount", &count) != CUDA_SUCCESS) return {};
  // A context that is not primary, and is older than the attachment, shows nowhere. With one
  // device there is no choice to get wrong.
  if (count == 1) return {0};
  std::set<std::uint32_t> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const auto device = static_cast<std::uint32_t>(ordinal);
    unsigned flags = 0;
    int active = 0;
    driver.Call("cuDevicePrimaryCtxGetState", ordinal, &flags, &active);
    const bool seen = device < kMostDevices && (devices_seen_ >> device & 1) != 0;
    if (active != 0 || seen) devices.insert(device);
  }
  return devices;
}

Result<Claim> MetricsProducer::Enable(const Settings& settings) {
  std::optional<SamplingRequest> wanted;
  if (settings.choice.metrics_interval.count() > 0)
    wanted = SamplingRequest{settings.choice.metrics_interval, settings.memory_cap};
  if (wanted && thread_ == nullptr) thread_ = new SamplingThread(context_.sink, cupti_, on_loaded_);
  if (wanted && !std::exchange(enabled_, true)) thread_.load()->Forget();
  {
    const MutexLock lock(mutex_);
    request_ = wanted;
  }
  if (!wanted) return Claim{};
  for (const std::uint32_t device : DevicesInUse()) Sample(device);
  return Claim{kMetricsSource};
}

bool MetricsProducer::CatchUp(const Edge& edge) {
  constexpr std::size_t kEdgesRemembered = 64;
  if (work_ended_ns_.size() > kEdgesRemembered) work_ended_ns_.erase(work_ended_ns_.begin());
  const std::int64_t ended_ns =
      work_ended_ns_.emplace(edge.at.steady_ns, context_.clock.TraceNs()).first->second;
  SamplingThread& thread = *thread_;
  const SamplingThread::Progress progress = thread.progress();
  if (!progress.sampling || progress.until_ns > ended_ns) return true;

  const std::optional<SamplingRequest> wanted = request();
  if (wanted && edge.alone) {
    // Nobody needs later samples, so the last ones are fetched by stopping, which keeps a short
    // interval from piling up more. It does not deliver the unfinished interval.
    const std::chrono::nanoseconds since(context_.clock.TraceNs() - ended_ns);
    return since > 2 * wanted->interval || since.count() < 0;
  }
  thread.Hurry();
  return false;
}

Settlement MetricsProducer::Settle(const Edge& edge) {
  Settlement settlement;
  if ((edge.claimed & kMetricsSource) == 0) return settlement;
  const bool caught_up = !edge.work_pending && CatchUp(edge);
  settlement.pending = !caught_up && !edge.last_call;
  if (settlement.pending) return settlement;

  // Here and not in Disable, so that the counters are free once Stop returns, and no call to CUPTI
  // is under way while the process exits.
  const bool finished = (!edge.alone && request()) || StopSampling(After(400ms));
  settlement.pending = !finished && !edge.last_call;
  if (settlement.pending) return settlement;
  if (!caught_up || !finished)
    settlement.gaps.push_back(SamplingWasLate("The last samples had not come by the deadline."));

  const SamplingThread::Progress progress = thread_.load()->progress();
  const auto state = progress.has_sampled ? CoverageState::kPartial : CoverageState::kUnavailable;
  for (const auto& [device, failure] : progress.failures) {
    settlement.gaps.push_back(
        {kMetricsSource, state,
         "Device " + std::to_string(device) + " could not be sampled. " + failure.cause(),
         failure.remedy()});
  }
  settlement.confirmed = kMetricsSource;
  return settlement;
}

bool MetricsProducer::StopSampling(Deadline deadline) {
  {
    const MutexLock lock(mutex_);
    request_.reset();
  }
  return thread_ == nullptr || thread_.load()->Finish(deadline);
}

void MetricsProducer::HandOver() {
  if (SamplingThread* thread = thread_) thread->HandOver();
}

void MetricsProducer::Disable() {
  if (!std::exchange(enabled_, false)) return;
  work_ended_ns_.clear();
  StopSampling(After(1s));
  // With no window to take them, the rows that are left go nowhere.
  HandOver();
}

// If this takes so long, Detach gives up before it finalizes CUPTI under the sampling thread.
void MetricsProducer::Detach() {
  if (SamplingThread* thread = thread_) thread->Detach(After(14s));
}

}  // namespace gpuprof::impl
