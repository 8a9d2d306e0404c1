// CUDA calls that failed. Nothing is missing from the trace for that, but it explains absent work.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "lib/analyze/model.h"
#include "lib/base/cuda_results.h"

namespace gpuprof::impl {

// A driver call inside a runtime call, which passes on, or deals with, what it returns.
bool IsInnerCall(const Process& process, const Event& call);

// Leaves out the errors that are expected: "not ready", and the answers to a library's probing.
void ForEachFailedCall(const Model& model, const Process& process,
                       absl::FunctionRef<void(const Event&)> fn);

// The failed calls that a model owns, of one process or of its slices in order.
class FailedCallTally {
 public:
  void Add(const Model& model, const Process& process);
  void Remark(Process& process) const;

 private:
  struct Tally {
    std::int64_t first_ns;
    std::uint64_t count;
  };
  std::map<std::pair<std::string, std::uint32_t>, Tally> failures_;  // by call and result
};

// A remark for each call and error, with its count, goes to the window where it first failed.
void RemarkOnFailedCalls(const Model& model, Process& process);

}  // namespace gpuprof::impl
