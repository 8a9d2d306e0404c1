// Coverage, over all windows, of the sources that an answer rests on.
#pragma once

#include <gpuprof/coverage.h>

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {

struct Assessment {
  CoverageState state = CoverageState::kComplete;
  bool lower_bound = false;  // records may be missing
  bool unsure = false;       // or some may not belong
  bool bad_times = false;
  std::vector<std::string> notes;  // a sentence or two for each gap
  std::vector<std::string>
      remarks;  // the same for what is worth knowing, though nothing is missing

  // Whether there is any data.
  [[nodiscard]] bool known() const {
    return state == CoverageState::kComplete || state == CoverageState::kPartial;
  }
};

Assessment Assess(const Model& model, Sources sources);
// As if the windows lacked the gaps for which `ignored` is true.
using GapTest = absl::FunctionRef<bool(const WindowInfo&, const Gap&)>;
Assessment Assess(const Model& model, Sources sources, GapTest ignored);
// Of one process's windows alone.
CoverageState StateOf(const Process& process, Sources sources);
Coverage CoverageOf(const Model& model);

// Ranges come from gpuprof::Range, NVTX or both. This leaves out the one that is off, if only one
// is.
Sources RangeSourcesOf(const Model& model);
std::vector<std::string> MutedCalls(const Model& model);

const char* NameOf(Source source);        // "API calls"
const char* KeyOf(Source source);         // "api_calls"
const char* NameOf(CoverageState state);  // "partial"

}  // namespace gpuprof::impl
