// CUPTI's Range Profiler, with the traps that it has on an H100.

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <set>
#include <type_traits>

#include "lib/record/sources/counters/range_calls.h"
#include "tests/standin/counters.h"
#include "tests/standin/perf.h"
#include "tests/standin/recorded_counters.h"
#include "tests/standin/state.h"

namespace standin {
namespace {

namespace call = gpuprof::impl::perf_call;

struct Profiler {
  bool enabled = false;
  bool started = false;
  bool spoiled = false;  // by an error
  PerfConfig config;
  std::size_t pass = 0;
  std::size_t room = 0;
  const std::uint8_t* image = nullptr;
  std::vector<CounterEntry> ranges;
  std::vector<std::string> pushed;
};

struct RangeProfiling {
  std::mutex mutex;
  Profiler profiler;
  std::set<std::string> withheld;
  std::vector<std::string> misuses;
};

RangeProfiling& TheProfiling() {
  static auto* const profiling = new RangeProfiling;
  return *profiling;
}

CUptiResult Misuse(const char* what) {
  TheProfiling().misuses.emplace_back(what);
  return CUPTI_ERROR_UNKNOWN;
}

// Each metric is counted in one pass. Ranges of one name are added up, and those past the room
// vanish.
void CountIn(Profiler& profiler, const std::map<std::string, double>& counters) {
  if (profiler.pushed.empty()) return;
  const auto named = [&](const CounterEntry& entry) { return entry.name == profiler.pushed[0]; };
  auto range = std::find_if(profiler.ranges.begin(), profiler.ranges.end(), named);
  if (range == profiler.ranges.end()) {
    if (profiler.ranges.size() == profiler.room) return;
    range = profiler.ranges.insert(range, {profiler.pushed[0], 0, 0, {}});
  }
  const std::vector<std::string>& metrics = profiler.config.metrics;
  for (std::size_t i = profiler.pass; i < metrics.size(); i += profiler.config.passes) {
    const std::string& metric = metrics[i];
    if (TheProfiling().withheld.count(metric) != 0) continue;
    const auto counter = counters.find(metric);
    double value = counter == counters.end() ? 0 : counter->second;
    if (Enabled(kKernelKind) && metric == "smsp__inst_executed.sum") value *= 1.47;
    if (Enabled(kKernelKind) && metric.find("_sass_") != std::string::npos) value = 0;
    double& total = range->values[metric];
    total = metric.find("peak") == std::string::npos ? total + value : std::max(total, value);
  }
}

CUptiResult ServeRange(Profiler& profiler, call::RangeEnable& call) {
  if (profiler.enabled) return Misuse("a second profiler");
  profiler = {};
  profiler.enabled = true;
  call.profiler = &profiler;
  return CUPTI_SUCCESS;
}

CUptiResult ServeRange(Profiler& profiler, call::RangeDisable& /*call*/) {
  if (profiler.started) Misuse("a disable during a pass");
  InvalidateCaptures();
  ReleaseCounters(&profiler);
  profiler = {};
  return CUPTI_SUCCESS;
}

CUptiResult ServeRange(Profiler& /*profiler*/, call::RangeDataSize& call) {
  call.data_size = 1 + call.ranges;
  return CUPTI_SUCCESS;
}

CUptiResult ServeRange(Profiler& /*profiler*/, call::RangeClearData& call) {
  SetCounterData(call.data, {});
  return CUPTI_SUCCESS;
}

CUptiResult ServeRange(Profiler& profiler, call::RangeSetConfig& call) {
  if (call.range_mode != 2 || call.replay_mode != 3) return Misuse("automatic ranges or replay");
  profiler.config = ReadConfigImage(call.config, call.config_size);
  profiler.pass = call.pass;
  profiler.room = call.ranges;
  profiler.image = call.data;
  profiler.ranges.clear();
  return CUPTI_SUCCESS;
}

CUptiResult ServeRange(Profiler& profiler, call::RangeStart& /*call*/) {
  if (profiler.spoiled) return Misuse("a pass after an error");
  if (profiler.started) return Misuse("a start during a pass");
  if (!TakeCounters(0, &profiler)) return CUPTI_ERROR_HARDWARE_BUSY;
  InvalidateCaptures();
  profiler.started = true;
  return CUPTI_SUCCESS;
}

CUptiResult ServeRange(Profiler& profiler, call::RangeStop& call) {
  if (!profiler.started) return Misuse("a stop without a start");
  profiler.started = false;
  if (!profiler.pushed.empty() && !profiler.spoiled) return Misuse("a stop inside a range");
  call.all_passes_done = ++profiler.pass >= profiler.config.passes ? 1 : 0;
  return CUPTI_SUCCESS;
}

CUptiResult ServeRange(Profiler& profiler, call::RangePush& call) {
  if (!profiler.started) return Misuse("a push outside a pass");
  InvalidateCaptures();
  EmitKernel({"WaitNs", 81'000}, {});
  profiler.pushed.emplace_back(call.name);
  CountIn(profiler, {});
  return CUPTI_SUCCESS;
}

CUptiResult ServeRange(Profiler& profiler, call::RangePop& /*call*/) {
  if (profiler.pushed.empty()) return Misuse("a pop without a push");
  InvalidateCaptures();
  profiler.pushed.pop_back();
  return CUPTI_SUCCESS;
}

CUptiResult ServeRange(Profiler& profiler, call::RangeDecode& /*call*/) {
  SetCounterData(profiler.image, profiler.ranges);
  return CUPTI_SUCCESS;
}

CUptiResult ServeRange(Profiler& /*profiler*/, call::RangeCount& call) {
  call.ranges = CounterDataSize(call.data);
  return CUPTI_SUCCESS;
}

template <class Params>
CUptiResult EnterRangeCall(Params& params) {
  const int fault = Enter(Params::kFunction);
  const std::lock_guard lock(TheProfiling().mutex);
  Profiler& profiler = TheProfiling().profiler;
  // A stop that fails has ended its pass all the same.
  if (fault != 0 && std::is_same_v<Params, call::RangeStop>) profiler.started = false;
  const CUptiResult result =
      fault != 0 ? static_cast<CUptiResult>(fault) : ServeRange(profiler, params);
  profiler.spoiled |= result != CUPTI_SUCCESS;
  return result;
}

}  // namespace

void LaunchRecorded(const std::string& kernel, Stream stream) {
  const RecordedKernel& recorded = Recorded(kernel);
  Kernel launch = recorded.launch;
  launch.stream = stream;
  Launch(launch);
  const std::lock_guard lock(TheProfiling().mutex);
  CountIn(TheProfiling().profiler, recorded.counters);
}

void WithholdCounter(const std::string& metric) {
  const std::lock_guard lock(TheProfiling().mutex);
  TheProfiling().withheld.insert(metric);
}

std::vector<std::string> ProfilerMisuses() {
  const std::lock_guard lock(TheProfiling().mutex);
  return TheProfiling().misuses;
}

}  // namespace standin

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses)
#define STANDIN_RANGE_FUNCTION(function, Params)                                       \
  extern "C" CUptiResult cuptiRangeProfiler##function(standin::call::Params* params) { \
    return standin::EnterRangeCall(*params);                                           \
  }
STANDIN_RANGE_FUNCTION(Enable, RangeEnable)
STANDIN_RANGE_FUNCTION(Disable, RangeDisable)
STANDIN_RANGE_FUNCTION(GetCounterDataSize, RangeDataSize)
STANDIN_RANGE_FUNCTION(CounterDataImageInitialize, RangeClearData)
STANDIN_RANGE_FUNCTION(SetConfig, RangeSetConfig)
STANDIN_RANGE_FUNCTION(Start, RangeStart)
STANDIN_RANGE_FUNCTION(Stop, RangeStop)
STANDIN_RANGE_FUNCTION(PushRange, RangePush)
STANDIN_RANGE_FUNCTION(PopRange, RangePop)
STANDIN_RANGE_FUNCTION(DecodeData, RangeDecode)
STANDIN_RANGE_FUNCTION(GetCounterDataInfo, RangeCount)
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)
