// What costs a program time, with the evidence and a fix. docs/findings.md lists the thresholds.
#pragma once

#include <gpuprof/summary.h>

#include <vector>

#include "absl/types/span.h"
#include "lib/analyze/selection.h"

namespace gpuprof::impl {

class Search;
struct Suspect;

struct FindingKind {
  const char* name;  // "launch_bound"
  Sources sources;   // unless these are complete, the lack of such a finding proves nothing
  std::vector<Suspect> (*find)(const Search&);
};
absl::Span<const FindingKind> FindingKinds();

// Costliest first. Where many processes have the same one, the costliest stands for them.
std::vector<Finding> FindingsOf(const Selection& selection);

}  // namespace gpuprof::impl
