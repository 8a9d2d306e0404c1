// What a generated program may use. Each can be switched off, or forced on, by its name.
#pragma once

#include <bitset>
#include <initializer_list>
#include <optional>
#include <string>

namespace gpuprof::generator {

enum Feature {
  kThreads,
  kRaces,  // stretches in which the threads run freely
  kEvents,
  kTokens,
  kNvtx,
  kCrossing,
  kFailedCalls,
  kBatches,
  kGraphs,
  kConditionals,
  kBodyTransfers,   // copies and memsets inside conditional nodes
  kUnwaitedBodies,  // conditional nodes that may still run at a Start or a Stop
  kGraphMemory,
  kDeviceLaunches,
  kDeviceGraphs,
  kModules,
  kAllocations,
  kPools,
  kMappedMemory,
  kSecondContext,
  kManaged,
  kLate,  // CUDA is at work before the process's first Session
  kOverlaps,
  kSnapshots,
  kTriggers,
  kFlightRecorders,
  kSmallCaps,
  kShortDeadlines,
  kFewerSources,  // no API calls, or a kernel filter
  kFiles,
  kDetach,
  kFeatureCount
};
using Features = std::bitset<kFeatureCount>;

Features SetOf(std::initializer_list<Feature> features);

// Those under which a check may rightly stay undecided.
Features LimitedFeatures();
// Those that a program with these features uses.
Features LimitsOf(Features features);

// As "threads,nvtx".
std::string NamesOf(Features features);
// Nothing if a name is unknown.
std::optional<Features> ParseFeatures(const std::string& names);

}  // namespace gpuprof::generator
