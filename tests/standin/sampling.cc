#include "tests/standin/sampling.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "lib/record/sources/metrics/sampling_calls.h"
#include "tests/standin/perf.h"
#include "tests/standin/state.h"

namespace standin {
namespace {

namespace call = gpuprof::impl::perf_call;

constexpr std::size_t kBufferBytesPerSample = 12 << 10;
constexpr std::size_t kImageBytesPerSample = 8;

struct Sampler {
  std::size_t device = 0;
  std::vector<std::string> metrics{};
  std::uint64_t interval_ns = 0;
  std::size_t capacity = 0;
  std::uint64_t started_ns = 0;
  std::uint64_t stopped_ns = 0;  // 0 while it runs
  std::uint64_t decoded = 0;     // samples since the Start
  bool overflowed = false;

  [[nodiscard]] std::uint64_t Ended() const {
    return ((stopped_ns != 0 ? stopped_ns : Now()) - started_ns) / interval_ns;
  }
};

struct Sampling {
  std::mutex mutex;
  std::list<Sampler> samplers;
  std::vector<SampleValues> served;
  std::size_t to_drop = 0;
  std::atomic<std::int64_t> decode_ns{0};
  std::atomic<bool> cutting{false};
  std::atomic<int> devices{1};
};

Sampling& TheSampling() {
  static auto* const sampling = new Sampling;
  return *sampling;
}

thread_local std::uint32_t device_of_new_context = 0;

Sampler& SamplerAt(void* sampler) { return *static_cast<Sampler*>(sampler); }

CounterEntry SampleOf(const Sampler& sampler, std::uint64_t index) {
  const std::uint64_t start_ns = sampler.started_ns + index * sampler.interval_ns;
  CounterEntry sample{"", start_ns, start_ns + sampler.interval_ns, {}};
  const std::vector<SampleValues>& served = TheSampling().served;
  if (index > 0 && !served.empty()) {
    sample.values = served[(index - 1) % served.size()];
    return sample;
  }
  // The first starts far too early, and counts what ran before it.
  if (index == 0) sample.start_ns -= 300'000'000;
  for (const std::string& metric : sampler.metrics) sample.values[metric] = index == 0 ? 1e12 : 0;
  return sample;
}

CUptiResult Serve(call::SamplingEnable& call) {
  const std::lock_guard lock(TheSampling().mutex);
  call.sampler = &TheSampling().samplers.emplace_back(Sampler{call.device});
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::SamplingSetConfig& call) {
  Sampler& sampler = SamplerAt(call.sampler);
  if (!TakeCounters(sampler.device, &sampler)) return CUPTI_ERROR_HARDWARE_BUSY;
  const std::lock_guard lock(TheSampling().mutex);
  sampler.metrics = ReadConfigImage(call.config, call.config_size).metrics;
  sampler.interval_ns = call.interval;
  sampler.capacity = call.buffer_bytes / kBufferBytesPerSample;
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::SamplingStart& call) {
  const std::lock_guard lock(TheSampling().mutex);
  Sampler& sampler = SamplerAt(call.sampler);
  if (sampler.started_ns != 0 && sampler.decoded < sampler.Ended()) return CUPTI_ERROR_UNKNOWN;
  sampler.started_ns = Now();
  sampler.stopped_ns = sampler.decoded = 0;
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::SamplingStop& call) {
  const std::lock_guard lock(TheSampling().mutex);
  SamplerAt(call.sampler).stopped_ns = Now();
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::SamplingDisable& call) {
  ReleaseCounters(call.sampler);
  const std::lock_guard lock(TheSampling().mutex);
  TheSampling().samplers.remove_if([&](const Sampler& s) { return &s == call.sampler; });
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::SamplingDataSize& call) {
  call.data_size = call.max_samples * kImageBytesPerSample;
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::SamplingClearData& call) {
  SetCounterData(call.data, {});
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::SamplingDecode& call) {
  std::vector<CounterEntry> samples;
  {
    const std::lock_guard lock(TheSampling().mutex);
    Sampler& sampler = SamplerAt(call.sampler);
    const std::uint64_t ended = sampler.Ended();
    sampler.overflowed |= ended - sampler.decoded > sampler.capacity;
    call.overflow = sampler.overflowed ? 1 : 0;
    if (sampler.overflowed) return CUPTI_ERROR_OUT_OF_MEMORY;
    for (std::size_t& left = TheSampling().to_drop; left > 0 && sampler.decoded < ended; --left)
      ++sampler.decoded;
    // Those that the image has no room for are dropped.
    const std::size_t room = call.data_size / kImageBytesPerSample;
    for (; sampler.decoded < ended; ++sampler.decoded) {
      if (samples.size() < room) samples.push_back(SampleOf(sampler, sampler.decoded));
    }
  }
  std::this_thread::sleep_for(std::chrono::nanoseconds(TheSampling().decode_ns) * samples.size());
  SetCounterData(call.data, std::move(samples));
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::SamplingDataInfo& call) {
  call.total = call.data_size / kImageBytesPerSample;
  call.completed = CounterDataSize(call.data);
  call.populated = call.completed + (TheSampling().cutting ? 1 : 0);
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::SampleTimes& call) {
  const CounterEntry sample = CounterDataAt(call.data, call.index);
  call.start_ns = sample.start_ns;
  call.end_ns = sample.end_ns;
  return CUPTI_SUCCESS;
}

}  // namespace

void ServeSamples(std::vector<SampleValues> samples) {
  const std::lock_guard lock(TheSampling().mutex);
  TheSampling().served = std::move(samples);
}

void OverflowSamples() {
  const std::lock_guard lock(TheSampling().mutex);
  for (Sampler& sampler : TheSampling().samplers) sampler.overflowed = true;
}

void DropSamples(std::size_t count) {
  const std::lock_guard lock(TheSampling().mutex);
  TheSampling().to_drop = count;
}

void CutSamples() { TheSampling().cutting = true; }
void SetDecodeTime(std::int64_t ns) { TheSampling().decode_ns = ns; }
void SetDeviceCount(int count) { TheSampling().devices = count; }
int DeviceCount() { return TheSampling().devices; }

void CreateContextOn(std::uint32_t device) {
  Init();
  device_of_new_context = device;
  NotifyResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
  device_of_new_context = 0;
}

bool BeingSampled(std::size_t device) {
  const std::lock_guard lock(TheSampling().mutex);
  const std::list<Sampler>& samplers = TheSampling().samplers;
  return std::any_of(samplers.begin(), samplers.end(),
                     [&](const Sampler& sampler) { return sampler.device == device; });
}

}  // namespace standin

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" CUptiResult cuptiGetDeviceId(CUcontext /*context*/, uint32_t* device) {
  *device = standin::device_of_new_context;
  return CUPTI_SUCCESS;
}
STANDIN_PERF_FUNCTION(cuptiPmSamplingEnable, SamplingEnable)
STANDIN_PERF_FUNCTION(cuptiPmSamplingSetConfig, SamplingSetConfig)
STANDIN_PERF_FUNCTION(cuptiPmSamplingStart, SamplingStart)
STANDIN_PERF_FUNCTION(cuptiPmSamplingStop, SamplingStop)
STANDIN_PERF_FUNCTION(cuptiPmSamplingDisable, SamplingDisable)
STANDIN_PERF_FUNCTION(cuptiPmSamplingGetCounterDataSize, SamplingDataSize)
STANDIN_PERF_FUNCTION(cuptiPmSamplingCounterDataImageInitialize, SamplingClearData)
STANDIN_PERF_FUNCTION(cuptiPmSamplingDecodeData, SamplingDecode)
STANDIN_PERF_FUNCTION(cuptiPmSamplingGetCounterDataInfo, SamplingDataInfo)
STANDIN_PERF_FUNCTION(cuptiPmSamplingCounterDataGetSampleInfo, SampleTimes)
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
