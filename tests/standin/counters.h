// The stand-in's Range Profiler and PC sampling, for tests. perf.h stages a busy GPU and the number
// of passes, and Fail a refusal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/standin/standin.h"

namespace standin {

// The Range Profiler.

// Launches one of the kernels of recorded_counters.cc, by its name there. A range that is pushed
// gets the values that an H100 counted for it.
void LaunchRecorded(const std::string& kernel, Stream stream = nullptr);
// From now on, this metric evaluates to NaN.
void WithholdCounter(const std::string& metric);
// The calls that harm a real program, in words: a pop without a push, a pass after an error, kernel
// replay, and the like.
std::vector<std::string> ProfilerMisuses();

// PC sampling.

struct Stall {
  const char* function = "_Z4tinyv";
  const char* file = "";  // empty for a module without a line table
  std::uint32_t line = 0;
  const char* reason = "long_scoreboard";
  std::uint32_t samples = 1;
};
// Launches the function. If its context is being sampled, the samples can be polled 20 ms later.
void LaunchAndStall(const Stall& stall);
// From now on, polls fail for a full buffer.
void OverflowStallSamples();
// Samples that CUPTI counts and cannot place.
void AddUnplacedSamples(std::uint32_t samples);

}  // namespace standin
