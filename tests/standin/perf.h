// The stand-in's side of CUPTI's hardware counters: what its interfaces to them share. Faults are
// staged by name, as for other calls: Fail("cuptiProfilerInitialize", 35) refuses the privilege.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace standin {

// For tests.

// Another process has the counters of every device, or has let them go.
void HoldCountersElsewhere(bool held);
// How many passes the Range Profiler needs for any set of metrics; 1 at first.
void SetPasses(std::size_t passes);

// For the stand-in's interfaces.

// One owner at a time has a device's counters. False is CUPTI_ERROR_HARDWARE_BUSY.
bool TakeCounters(std::size_t device, const void* owner);
void ReleaseCounters(const void* owner);

// The metrics and the passes of a configuration image.
struct PerfConfig {
  std::vector<std::string> metrics;
  std::size_t passes = 0;
};
PerfConfig ReadConfigImage(const std::uint8_t* image, std::size_t size);

// A range or a sample. A metric that it lacks evaluates to NaN.
struct CounterEntry {
  std::string name;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::map<std::string, double> values;
};
// What the counter data image at this address holds. The stand-in keeps that beside the image.
void SetCounterData(const std::uint8_t* image, std::vector<CounterEntry> entries);
std::size_t CounterDataSize(const std::uint8_t* image);
CounterEntry CounterDataAt(const std::uint8_t* image, std::size_t index);

}  // namespace standin

// Defines one of CUPTI's functions as standin::Serve(standin::call::Params&), with its faults.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STANDIN_PERF_FUNCTION(function, Params)                                             \
  extern "C" CUptiResult function(standin::call::Params* params) {                          \
    if (const int fault = standin::Enter(__func__)) return static_cast<CUptiResult>(fault); \
    return standin::Serve(*params);                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
