#include "lib/record/sources/metrics/device_sampler.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <thread>
#include <tuple>

#include "lib/record/sources/metrics/sampling_calls.h"

namespace gpuprof::impl {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// What samples take on an H100: in the buffer that the GPU writes to, and in the image that they
// are decoded into. Busy SMs also write to the buffer between samples, whatever the interval.
constexpr double kBufferBytesPerSample = 14 << 10;
constexpr double kBufferBytesPerBusyMs = 170 << 10;
constexpr std::size_t kImageBytesPerSample = 50 << 10;
constexpr auto kUsualDecodeTime = 130us;

// The buffer and the image each get half of the cap, if that can be decoded within Stop's deadline.
std::size_t HalfOfCap(const SamplingRequest& request) {
  return std::clamp<std::size_t>(request.memory_cap / 2, 32 << 20, 512 << 20);
}

std::chrono::nanoseconds MostBacklog(const SamplingRequest& request) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const double bytes_per_ms =
      kBufferBytesPerBusyMs + kBufferBytesPerSample / Milliseconds(request.interval).count();
  const Milliseconds by_buffer(static_cast<double>(HalfOfCap(request)) / bytes_per_ms);
  const auto images = static_cast<std::int64_t>(HalfOfCap(request) / kImageBytesPerSample);
  return std::min(std::chrono::duration_cast<std::chrono::nanoseconds>(by_buffer),
                  images * request.interval);
}

double TimeOverTime(std::chrono::nanoseconds part, std::chrono::nanoseconds whole) {
  return static_cast<double>(part.count()) / static_cast<double>(whole.count());
}

std::chrono::steady_clock::time_point SteadyNow() { return std::chrono::steady_clock::now(); }

}  // namespace

DeviceSampler::DeviceSampler(std::shared_ptr<const PerfLibrary> perf, SamplingPlan plan,
                             DeviceInfo device, const SamplingRequest& request)
    : perf_(std::move(perf)),
      plan_(std::move(plan)),
      device_(std::move(device)),
      interval_(request.interval),
      buffer_bytes_(HalfOfCap(request)),
      most_backlog_(MostBacklog(request)),
      load_(TimeOverTime(kUsualDecodeTime, interval_)) {
  // Only the pages that are used take memory, and they are not faulted in again as it grows.
  image_.reserve(buffer_bytes_);
}

Status DeviceSampler::Open() {
  perf_call::SamplingEnable enable;
  enable.device = device_.id;
  if (Status enabled = perf_->Call(enable); !enabled.ok()) return enabled;
  sampler_ = enable.sampler;
  if (Status configured = Configure(); !configured.ok()) return configured;
  return Start();
}

Status DeviceSampler::Configure() {
  perf_call::SamplingSetConfig call;
  call.config = plan_.counters->config().data();
  call.config_size = plan_.counters->config().size();
  call.buffer_bytes = buffer_bytes_;
  call.interval = static_cast<std::uint64_t>(interval_.count());
  if (!plan_.has_timer) {
    // The system clock runs at about the SMs' rate, and each sample brings its own times.
    call.trigger = perf_call::kBySystemClock;
    call.interval =
        call.interval * std::max<std::uint64_t>(device_.clock_hz / 1000000, 1000) / 1000;
  }
  return Call(call);
}

// The first sample is of no use, so this waits it out.
Status DeviceSampler::Start() {
  decoded_at_ = SteadyNow();
  if (Status started = Call(perf_call::SamplingStart{}); !started.ok()) return started;
  running_ = awaits_first_ = true;
  std::this_thread::sleep_for(interval_ + interval_ / 2);
  return {};
}

Status DeviceSampler::Stop() {
  Status stopped = Call(perf_call::SamplingStop{});
  running_ = false;
  stopped_at_ = SteadyNow();
  return stopped;
}

void DeviceSampler::Close() {
  if (sampler_ == nullptr) return;
  if (running_) std::ignore = Stop();
  std::ignore = Call(perf_call::SamplingDisable{});
  sampler_ = nullptr;
}

std::chrono::nanoseconds DeviceSampler::Backlog() const {
  return (running_ ? SteadyNow() : stopped_at_) - decoded_at_;
}

std::chrono::steady_clock::time_point DeviceSampler::due() const {
  constexpr double kMostSustainedLoad = 0.8;
  if (load_ < kMostSustainedLoad)
    return decoded_at_ + std::min<std::chrono::nanoseconds>(most_backlog_ / 6, 100ms);
  // Where decoding cannot keep up, sampling goes on for as long as it can, and then pauses. Waking
  // up and stopping take a few milliseconds.
  const auto margin = std::max<std::chrono::nanoseconds>(most_backlog_ / 8, 3ms);
  return decoded_at_ + std::max(most_backlog_ - margin, most_backlog_ / 4);
}

// Whether the samples that arrive while the present ones are decoded might not fit.
bool DeviceSampler::WouldFallBehind() const {
  return load_ * TimeOverTime(Backlog(), most_backlog_) > 0.6;
}

// An overflow loses all that the buffer holds, so it is better to pause while catching up.
Result<DeviceSampler::Loss> DeviceSampler::Drain(const Receiver& receive, bool last) {
  const bool pause = !last && WouldFallBehind();
  if (last || pause) {
    if (Status stopped = Stop(); !stopped.ok()) return stopped;
  }
  Result<Loss> loss = Decode(receive);
  if (!loss.ok() || last) return loss;

  Status resumed;
  if (*loss == Loss::kOverflow) {
    // Every later decode would fail too.
    Close();
    resumed = Open();
  } else if (pause) {
    resumed = Start();
    loss = Loss::kPause;
  }
  if (!resumed.ok()) return resumed;
  return loss;
}

Status DeviceSampler::PrepareImage(std::size_t samples) {
  perf_call::SamplingDataSize measure;
  measure.sampler = sampler_;
  measure.names = plan_.counters->metric_names().data();
  measure.count = plan_.counters->metric_names().size();
  measure.max_samples = static_cast<std::uint32_t>(samples);
  if (Status measured = perf_->Call(measure); !measured.ok()) return measured;
  image_.resize(measure.data_size);
  perf_call::SamplingClearData clear;
  clear.data = image_.data();
  clear.data_size = image_.size();
  return Call(clear);
}

Result<DeviceSampler::Loss> DeviceSampler::Decode(const Receiver& receive) {
  // CUPTI drops the samples that the image has no room for. But clearing an image takes time, in
  // which more arrive, so it is made to fit the backlog, generously.
  const Time began = SteadyNow();
  const std::chrono::nanoseconds backlog = Backlog();
  const std::chrono::nanoseconds room = running_ ? 2 * backlog + 10ms : backlog;
  const auto samples = static_cast<std::size_t>(std::min(room, most_backlog_) / interval_);
  if (Status prepared = PrepareImage(samples + 16); !prepared.ok()) return prepared;

  perf_call::SamplingDecode decode;
  decode.sampler = sampler_;
  decode.data = image_.data();
  decode.data_size = image_.size();
  decoded_at_ = SteadyNow();
  const Status decoded = perf_->Call(decode);
  if (decode.overflow != 0) return Loss::kOverflow;
  if (!decoded.ok()) return decoded;

  perf_call::SamplingDataInfo info;
  info.data = image_.data();
  info.data_size = image_.size();
  if (Status counted = perf_->Call(info); !counted.ok()) return counted;
  Result<Loss> loss = Deliver(info.completed, receive);
  next_is_cut_ |= info.populated > info.completed;
  // With fewer, the time is mostly that of the calls.
  constexpr std::size_t kEnoughToTime = 64;
  if (info.completed >= kEnoughToTime) {
    const auto covered = static_cast<std::int64_t>(info.completed) * interval_;
    load_ = TimeOverTime(SteadyNow() - began, covered);
  }
  return loss;
}

// Busy SMs send their counts in parts, and a decode keeps none of those for the sample that is
// still under way. What comes of that sample later is only its end.
void DeviceSampler::ForgetSmMetrics(DeviceSample& sample) const {
  for (std::size_t i = 0; i < plan_.metrics.size(); ++i) {
    if (IsOfSms(plan_.metrics[i])) sample.values[i] = std::numeric_limits<double>::quiet_NaN();
  }
}

Result<DeviceSampler::Loss> DeviceSampler::Deliver(std::size_t samples, const Receiver& receive) {
  Loss loss = Loss::kNone;
  for (std::size_t index = 0; index < samples; ++index) {
    perf_call::SampleTimes times;
    times.sampler = sampler_;
    times.data = image_.data();
    times.data_size = image_.size();
    times.index = index;
    if (Status timed = perf_->Call(times); !timed.ok()) return timed;
    Result<std::vector<double>> values = plan_.counters->Evaluate(image_, index);
    if (!values.ok()) return values.status();

    // CUPTI's times shift a little whenever it sets the GPU's clock against the host's.
    const auto end_ns = static_cast<std::int64_t>(times.end_ns);
    DeviceSample sample{std::exchange(next_start_ns_, end_ns), end_ns, *std::move(values)};
    const std::int64_t shift_ns = static_cast<std::int64_t>(times.start_ns) - sample.start_ns;
    const bool follows = 2 * std::abs(shift_ns) < interval_.count() && end_ns > sample.start_ns;
    if (std::exchange(next_is_cut_, false)) {
      ForgetSmMetrics(sample);
      // At shorter intervals, that is under a tenth of the samples.
      if (interval_ > 10ms) loss = Loss::kCut;
    }
    // The first sample starts far too early, and counts what ran while sampling was off. So may one
    // after a hole.
    if (std::exchange(awaits_first_, false)) continue;
    if (!follows) {
      loss = Loss::kHole;
      continue;
    }
    sampled_until_ns_ = sample.end_ns;
    receive(sample);
  }
  return loss;
}

}  // namespace gpuprof::impl
