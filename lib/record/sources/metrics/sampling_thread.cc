#include "lib/record/sources/metrics/sampling_thread.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <tuple>
#include <utility>

#include "lib/base/guard.h"
#include "lib/format/decimal.h"

namespace gpuprof::impl {
namespace {

// One warp on one SM, for a hundredth of an interval, is a ten-thousandth of a percent.
constexpr std::uint32_t kPercentPlaces = 6;

Gap GapOfSampleLoss(DeviceSampler::Loss loss) {
  if (loss == DeviceSampler::Loss::kCut) {
    return {Bit(Source::kGpuMetrics), CoverageState::kPartial,
            "Samples that were under way during a decode lack the SMs' metrics.",
            "Choose an interval of 10 ms or less."};
  }
  const char* cause = "CUPTI left out some samples.";
  if (loss == DeviceSampler::Loss::kOverflow)
    cause = "The GPU's buffer of samples overflowed, and sampling had to begin again.";
  if (loss == DeviceSampler::Loss::kPause)
    cause = "Samples came faster than they could be decoded, so sampling paused to catch up.";
  return {Bit(Source::kGpuMetrics), CoverageState::kPartial, cause,
          "Choose a longer interval, record a shorter stretch, or raise GPUPROF_MEMORY_CAP."};
}

}  // namespace

SamplingThread::SamplingThread(RecordSink& sink, const CuptiClient& cupti,
                               std::function<void()> on_loaded)
    : sink_(sink),
      cupti_(cupti),
      on_loaded_(std::move(on_loaded)),
      chunks_([&sink](EncodedChunk chunk) { sink.Push(std::move(chunk), 0); }),
      worker_("gpuprof-metrics", [](Worker::Wake) {}) {}

// Runs a task without waiting for the round to fall due.
template <class F>
bool SamplingThread::Interrupt(Deadline deadline, F task) {
  {
    const MutexLock lock(mutex_);
    ++interruptions_;
  }
  wake_.NotifyAll();
  const auto counted_task = [this, task] {
    {
      const MutexLock lock(mutex_);
      --interruptions_;
    }
    task();
    return Status();
  };
  return worker_.Run(deadline, counted_task).has_value();
}

bool SamplingThread::Sample(std::uint32_t device, const SamplingRequest& request,
                            Deadline deadline) {
  return Interrupt(deadline, [this, device, request] { Begin(device, request); });
}

bool SamplingThread::Finish(Deadline deadline) {
  return Interrupt(deadline, [this] { DrainAll(true); });
}

void SamplingThread::Detach(Deadline deadline) {
  Interrupt(deadline, [this] {
    DrainAll(true);
    plans_.clear();
    perf_call::Deinitialize call;
    if (perf_) std::ignore = perf_->Call(call);
    perf_.reset();
  });
}

// Behind a Finish that may still be under way.
void SamplingThread::Forget() {
  Interrupt(After({}), [this] {
    const MutexLock lock(mutex_);
    progress_ = {};
  });
}

void SamplingThread::Hurry() {
  const MutexLock lock(mutex_);
  hurry_ = true;
  wake_.NotifyAll();
}

SamplingThread::Progress SamplingThread::progress() const {
  const MutexLock lock(mutex_);
  return progress_;
}

void SamplingThread::HandOver() {
  const MutexLock lock(mutex_);
  chunks_.Cut();
}

Result<std::unique_ptr<DeviceSampler>> SamplingThread::MakeSampler(std::uint32_t device,
                                                                   const SamplingRequest& request) {
  if (Status health = cupti_.Health(); !health.ok()) return health;
  if (!perf_) {
    const Result<std::shared_ptr<const PerfLibrary>> perf = PerfLibrary::Open(cupti_.library());
    if (!perf.ok()) return perf.status();
    perf_ = *perf;
  }
  if (Status recent = perf_->Has("cuptiPmSamplingEnable"); !recent.ok()) return recent;
  const Result<std::string> chip = perf_->ChipName(device);
  if (!chip.ok()) return chip.status();
  if (plans_.count(*chip) == 0) {
    const Result<SamplingPlan> plan = PlanSampling(perf_, *chip);
    if (!plan.ok()) return plan.status();
    plans_.emplace(*chip, *plan);
  }
  DeviceInfo info;
  info.id = device;
  const SamplingPlan& plan = plans_.at(*chip);
  if (!plan.has_timer) {
    for (const DeviceFacts& facts : cupti_.driver().Devices()) {
      if (facts.info.id == device) info = facts.info;
    }
  }
  return std::make_unique<DeviceSampler>(perf_, plan, info, request);
}

void SamplingThread::Begin(std::uint32_t device, const SamplingRequest& request) {
  if (samplers_.count(device) != 0 || progress().failures.count(device) != 0) return;
  Result<std::unique_ptr<DeviceSampler>> sampler =
      Guarded([&] { return MakeSampler(device, request); });
  Status status = sampler.status();
  if (status.ok()) status = Guarded([&] { return (*sampler)->Open(); });
  if (!status.ok()) {
    if (sampler.ok()) (*sampler)->Close();
    return NoteFailure(device, status);
  }
  if (!std::exchange(has_opened_, true)) on_loaded_();
  samplers_.emplace(device, *std::move(sampler));
  Publish();
  if (!std::exchange(round_posted_, true)) worker_.Post([this] { Round(); });
}

void SamplingThread::Round() {
  round_posted_ = false;
  if (samplers_.empty()) return;
  Deadline due = Deadline::max();
  for (const auto& [device, sampler] : samplers_) due = std::min(due, sampler->due());
  bool drain = false;
  {
    const MutexLock lock(mutex_);
    while (!hurry_ && interruptions_ == 0 && !Passed(due)) wake_.WaitUntil(mutex_, due);
    drain = interruptions_ == 0 && (std::exchange(hurry_, false) || Passed(due));
  }
  worker_.Post([this] { Round(); });
  round_posted_ = true;
  if (drain) DrainAll(false);
}

void SamplingThread::DrainAll(bool last) {
  for (auto entry = samplers_.begin(); entry != samplers_.end();) {
    const auto& [device, sampler] = *entry;
    // A CUPTI that has shut itself down must not be called.
    const Status health = cupti_.Health();
    const Status drained = health.ok() ? Drain(device, *sampler, last) : health;
    if (!drained.ok()) NoteFailure(device, drained);
    const bool ends = last || !drained.ok();
    if (ends && health.ok()) sampler->Close();
    entry = ends ? samplers_.erase(entry) : std::next(entry);
  }
  Publish();
}

Status SamplingThread::Drain(std::uint32_t device, DeviceSampler& sampler, bool last) {
  const auto write = [&](const DeviceSample& sample) { Write(device, sampler.plan(), sample); };
  const Result<DeviceSampler::Loss> loss = Guarded([&] { return sampler.Drain(write, last); });
  if (loss.ok() && *loss != DeviceSampler::Loss::kNone)
    sink_.Report(GapOfSampleLoss(*loss), RecordSink::Loss::kOfTheMoment);
  // The libraries may set up more of their static objects at the first evaluation.
  if (sampler.sampled_until_ns() != 0 && !std::exchange(has_evaluated_, true)) on_loaded_();
  return loss.status();
}

void SamplingThread::Write(std::uint32_t device, const SamplingPlan& plan,
                           const DeviceSample& sample) {
  const MutexLock lock(mutex_);
  chunks_.set_max_rows(sink_.max_chunk_rows());
  for (std::size_t i = 0; i < plan.metrics.size(); ++i) {
    const SampledRow& metric = RowOf(plan.metrics[i]);
    Shape shape;
    shape.device = device;
    shape.type = metric.unit == SampledRow::Unit::kPercent ? kPercentPlaces : 0;
    const std::optional<std::uint64_t> value = EncodeDecimal(sample.values[i], shape.type);
    if (!value) continue;
    shape.name = chunks_.Name(metric.key);
    chunks_.Add(Kind::kMetricSample, shape, {sample.start_ns, sample.end_ns, 0, 0, *value});
  }
}

void SamplingThread::NoteFailure(std::uint32_t device, const Status& failure) {
  const MutexLock lock(mutex_);
  progress_.failures.emplace(device, failure);
}

void SamplingThread::Publish() {
  const MutexLock lock(mutex_);
  progress_.sampling = !samplers_.empty();
  progress_.has_sampled |= progress_.sampling;
  progress_.until_ns = INT64_MAX;
  for (const auto& [device, sampler] : samplers_)
    progress_.until_ns = std::min(progress_.until_ns, sampler->sampled_until_ns());
}

}  // namespace gpuprof::impl
