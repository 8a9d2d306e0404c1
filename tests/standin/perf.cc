// CUPTI's host interface to the counters, for a GH100. A configuration image is text: its passes,
// and then its metrics.

#include "tests/standin/perf.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstring>
#include <iterator>
#include <mutex>
#include <sstream>
#include <utility>

#include "lib/record/cupti/perf_calls.h"
#include "tests/standin/recorded_counters.h"
#include "tests/standin/state.h"

namespace standin {
namespace {

namespace call = gpuprof::impl::perf_call;

// Some of the chip's counters. Each takes every suffix.
constexpr const char* kBases[] = {
    "TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime",
    "dram__bytes_read",
    "dram__bytes_write",
    "gpu__time_duration",
    "gr__ctas_launched_realtime",
    "pcie__read_bytes",
    "pcie__write_bytes",
    "sm__ctas_launched",
    "sm__cycles_active",
    "sm__inst_executed_realtime",
    "sm__pipe_tensor_cycles_active_realtime",
    "sm__warps_active",
    "sm__warps_active_realtime",
    "smsp__inst_executed",
    "gpu__gr_cycles_active_cmd_ctxsw",
    "l1tex__data_pipe_lsu_wavefronts",
    "lts__t_sectors",
    "sm__inst_executed_pipe_alu_realtime",
    "sm__inst_executed_pipe_xu_realtime",
};
constexpr const char* kSuffixes[] = {".avg",
                                     ".avg.pct_of_peak_sustained_active",
                                     ".avg.pct_of_peak_sustained_elapsed",
                                     ".max",
                                     ".sum",
                                     ".sum.peak_sustained"};

// With those that the Range Profiler has values for.
const std::vector<const char*>& AllBases() {
  static const auto* const bases = [] {
    auto* made = new std::vector<const char*>(std::begin(kBases), std::end(kBases));
    for (const std::string& base : RecordedBases()) made->push_back(base.c_str());
    return made;
  }();
  return *bases;
}

bool IsMetric(const std::string& name) {
  const std::size_t point = std::min(name.find('.', name.find("__")), name.size());
  return std::count(AllBases().begin(), AllBases().end(), name.substr(0, point)) != 0 &&
         std::count(std::begin(kSuffixes), std::end(kSuffixes), name.substr(point)) != 0;
}

struct Host {
  std::size_t passes = 1;
  std::string metrics;

  [[nodiscard]] std::string Image() const { return std::to_string(passes) + metrics; }
};

struct Counters {
  std::mutex mutex;
  std::atomic<bool> initialized{false};
  std::atomic<bool> held_elsewhere{false};
  std::atomic<std::size_t> passes{1};
  std::map<std::size_t, const void*> owners;  // by device
  std::map<const std::uint8_t*, std::vector<CounterEntry>> images;
};

Counters& TheCounters() {
  static auto* const counters = new Counters;
  return *counters;
}

Host& HostAt(void* host) { return *static_cast<Host*>(host); }

CUptiResult Serve(call::Initialize& /*call*/) {
  if (!CudaInitialized()) return CUPTI_ERROR_UNKNOWN;
  TheCounters().initialized = true;
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::Deinitialize& /*call*/) {
  TheCounters().initialized = false;
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::ChipName& call) {
  if (!TheCounters().initialized) std::raise(SIGSEGV);
  call.chip = "GH100";
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::HostInitialize& call) {
  call.host = new Host{call.mode == 0 ? TheCounters().passes.load() : 1, ""};
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::HostDeinitialize& call) {
  delete &HostAt(call.host);
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::BaseMetrics& call) {
  call.names = AllBases().data();
  call.count = call.type == 0 ? AllBases().size() : 0;
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::SubMetrics& call) {
  call.suffixes = kSuffixes;
  call.count = std::size(kSuffixes);
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::AddMetrics& call) {
  if (!std::all_of(call.names, call.names + call.count, IsMetric))
    return CUPTI_ERROR_INVALID_PARAMETER;
  for (std::size_t i = 0; i < call.count; ++i)
    HostAt(call.host).metrics += std::string(" ") + call.names[i];
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::ConfigImageSize& call) {
  call.config_size = HostAt(call.host).Image().size();
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::ConfigImage& call) {
  HostAt(call.host).Image().copy(reinterpret_cast<char*>(call.config), call.config_size);
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::Passes& call) {
  call.passes = ReadConfigImage(call.config, call.config_size).passes;
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::Evaluate& call) {
  if (call.index >= CounterDataSize(call.data)) return CUPTI_ERROR_INVALID_PARAMETER;
  const CounterEntry entry = CounterDataAt(call.data, call.index);
  for (std::size_t i = 0; i < call.count; ++i) {
    const auto value = entry.values.find(call.names[i]);
    call.values[i] = value == entry.values.end() ? std::nan("") : value->second;
  }
  return CUPTI_SUCCESS;
}

CUptiResult Serve(call::RangeName& call) {
  if (call.index >= CounterDataSize(call.data)) return CUPTI_ERROR_INVALID_PARAMETER;
  call.name = strdup(CounterDataAt(call.data, call.index).name.c_str());
  return CUPTI_SUCCESS;
}

}  // namespace

void HoldCountersElsewhere(bool held) { TheCounters().held_elsewhere = held; }
void SetPasses(std::size_t passes) { TheCounters().passes = passes; }

bool TakeCounters(std::size_t device, const void* owner) {
  const std::lock_guard lock(TheCounters().mutex);
  if (TheCounters().held_elsewhere) return false;
  return TheCounters().owners.emplace(device, owner).first->second == owner;
}

void ReleaseCounters(const void* owner) {
  const std::lock_guard lock(TheCounters().mutex);
  auto& owners = TheCounters().owners;
  for (auto held = owners.begin(); held != owners.end();)
    held = held->second == owner ? owners.erase(held) : std::next(held);
}

PerfConfig ReadConfigImage(const std::uint8_t* image, std::size_t size) {
  std::istringstream words(std::string(image, image + size));
  PerfConfig config;
  words >> config.passes;
  for (std::string metric; words >> metric;) config.metrics.push_back(metric);
  return config;
}

void SetCounterData(const std::uint8_t* image, std::vector<CounterEntry> entries) {
  const std::lock_guard lock(TheCounters().mutex);
  TheCounters().images[image] = std::move(entries);
}

std::size_t CounterDataSize(const std::uint8_t* image) {
  const std::lock_guard lock(TheCounters().mutex);
  return TheCounters().images[image].size();
}

CounterEntry CounterDataAt(const std::uint8_t* image, std::size_t index) {
  const std::lock_guard lock(TheCounters().mutex);
  return TheCounters().images[image].at(index);
}

}  // namespace standin

// NOLINTBEGIN(readability-identifier-naming)
STANDIN_PERF_FUNCTION(cuptiProfilerInitialize, Initialize)
STANDIN_PERF_FUNCTION(cuptiProfilerDeInitialize, Deinitialize)
STANDIN_PERF_FUNCTION(cuptiDeviceGetChipName, ChipName)
STANDIN_PERF_FUNCTION(cuptiProfilerHostInitialize, HostInitialize)
STANDIN_PERF_FUNCTION(cuptiProfilerHostDeinitialize, HostDeinitialize)
STANDIN_PERF_FUNCTION(cuptiProfilerHostGetBaseMetrics, BaseMetrics)
STANDIN_PERF_FUNCTION(cuptiProfilerHostGetSubMetrics, SubMetrics)
STANDIN_PERF_FUNCTION(cuptiProfilerHostConfigAddMetrics, AddMetrics)
STANDIN_PERF_FUNCTION(cuptiProfilerHostGetConfigImageSize, ConfigImageSize)
STANDIN_PERF_FUNCTION(cuptiProfilerHostGetConfigImage, ConfigImage)
STANDIN_PERF_FUNCTION(cuptiProfilerHostGetNumOfPasses, Passes)
STANDIN_PERF_FUNCTION(cuptiProfilerHostEvaluateToGpuValues, Evaluate)
STANDIN_PERF_FUNCTION(cuptiProfilerHostGetRangeName, RangeName)
// NOLINTEND(readability-identifier-naming)
