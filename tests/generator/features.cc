#include "tests/generator/features.h"

#include <algorithm>
#include <iterator>
#include <sstream>

namespace gpuprof::generator {
namespace {

constexpr const char* kNames[] = {"threads",        "races",
                                  "events",         "tokens",
                                  "nvtx",           "crossing",
                                  "failed-calls",   "batches",
                                  "graphs",         "conditionals",
                                  "body-transfers", "unwaited-bodies",
                                  "graph-memory",   "device-launches",
                                  "device-graphs",  "modules",
                                  "allocations",    "pools",
                                  "mapped-memory",  "second-context",
                                  "managed",        "late",
                                  "overlaps",       "snapshots",
                                  "triggers",       "flight-recorders",
                                  "small-caps",     "short-deadlines",
                                  "fewer-sources",  "files",
                                  "detach"};
static_assert(std::size(kNames) == kFeatureCount);

}  // namespace

Features SetOf(std::initializer_list<Feature> features) {
  Features set;
  for (const Feature feature : features) set.set(feature);
  return set;
}

Features LimitedFeatures() {
  return SetOf({kBodyTransfers, kUnwaitedBodies, kGraphMemory, kDeviceLaunches, kManaged, kLate,
                kSmallCaps, kShortDeadlines, kFewerSources});
}

Features LimitsOf(Features features) {
  // After Detach, every graph is from before the attach.
  if (features[kDetach] && features[kGraphs]) features.set(kLate);
  return features & LimitedFeatures();
}

std::string NamesOf(Features features) {
  std::string names;
  for (std::size_t i = 0; i < kFeatureCount; ++i) {
    if (features[i]) names += (names.empty() ? "" : ",") + std::string(kNames[i]);
  }
  return names;
}

std::optional<Features> ParseFeatures(const std::string& names) {
  Features features;
  std::istringstream list(names);
  for (std::string name; std::getline(list, name, ',');) {
    const auto* found = std::find(std::begin(kNames), std::end(kNames), name);
    if (found == std::end(kNames)) return std::nullopt;
    features.set(static_cast<std::size_t>(found - std::begin(kNames)));
  }
  return features;
}

}  // namespace gpuprof::generator
