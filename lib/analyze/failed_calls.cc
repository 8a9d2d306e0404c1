#include "lib/analyze/failed_calls.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/cuda_errors.h"
#include "lib/base/cuda_results.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// The last that begins by `time`, or else the first.
std::size_t WindowAt(const std::vector<WindowInfo>& windows, std::int64_t time) {
  const auto after = std::partition_point(windows.begin() + 1, windows.end(),
                                          [&](const WindowInfo& w) { return w.begin_ns <= time; });
  return static_cast<std::size_t>(after - windows.begin() - 1);
}

}  // namespace

bool IsInnerCall(const Process& process, const Event& call) {
  const std::size_t index = process.calls.IndexOf(call);
  return index > 0 && call.correlation != 0 &&
         call.correlation == process.calls[index - 1].correlation;
}

void ForEachFailedCall(const Model& model, const Process& process,
                       absl::FunctionRef<void(const Event&)> fn) {
  for (const Event& call : process.calls) {
    const std::uint32_t result = model.ShapeOf(call).result;
    if (result == 0 || IsInnerCall(process, call)) continue;
    if (IsFailure(PlainCallName(model.NameOf(call)), result)) fn(call);
  }
}

void FailedCallTally::Add(const Model& model, const Process& process) {
  ForEachFailedCall(model, process, [&](const Event& call) {
    if (!model.part.Owns(call)) return;
    const std::pair failure(std::string(PlainCallName(model.NameOf(call))),
                            model.ShapeOf(call).result);
    ++failures_.try_emplace(failure, Tally{call.start, 0}).first->second.count;
  });
}

void FailedCallTally::Remark(Process& process) const {
  for (const auto& [failure, tally] : failures_) {
    const auto& [name, result] = failure;
    const bool driver = !Contains(name, "cuda");
    std::string cause = absl::StrCat(Counted(tally.count, "call"), " to ", Printable(name),
                                     " failed with ", CudaErrorName(result, driver), ".");
    if (EndsContext(result)) cause += " That error comes from the GPU, and ends its context.";
    process.windows[WindowAt(process.windows, tally.first_ns)].gaps.push_back(
        {Bit(Source::kApiCalls), CoverageState::kComplete, cause, "", tally.count,
         Gap::Effect::kDetail});
  }
}

void RemarkOnFailedCalls(const Model& model, Process& process) {
  FailedCallTally tally;
  tally.Add(model, process);
  tally.Remark(process);
}

}  // namespace gpuprof::impl
