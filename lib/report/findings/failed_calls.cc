// failed_calls: CUDA calls returned errors, so the program may not have done what it meant to.

#include "lib/analyze/failed_calls.h"

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/cuda_errors.h"
#include "lib/base/cuda_results.h"
#include "lib/base/text.h"
#include "lib/report/findings/search.h"

namespace gpuprof::impl {

std::vector<Suspect> FindFailedCalls(const Search& search) {
  struct Failures {
    std::int64_t count = 0, calls_ns = 0;
    Witnesses witnesses;
  };
  std::map<std::pair<std::string_view, std::uint32_t>, Failures> by_call_and_result;
  std::map<std::uint32_t, std::string_view> first_to_see;  // each error that ends a context
  Selection::Tester tester(search.selection, search.process);
  ForEachFailedCall(search.model, search.process, [&](const Event& call) {
    if (!tester.Keeps(Kind::kCall, call)) return;
    const std::uint32_t result = search.model.ShapeOf(call).result;
    std::string_view name = PlainCallName(search.model.NameOf(call));
    // Every later call repeats such an error, so the first stands for them all.
    const bool repeat = EndsContext(result) && !first_to_see.try_emplace(result, name).second;
    if (repeat) name = first_to_see[result];
    Failures& failures = by_call_and_result[{name, result}];
    ++failures.count;
    AddTo(failures.calls_ns, call.duration());
    if (!repeat) failures.witnesses.Add(Kind::kCall, call);
  });

  std::vector<Suspect> suspects;
  for (const auto& [failure, failures] : by_call_and_result) {
    const std::string call = Printable(failure.first);
    const std::string error = CudaErrorName(failure.second, !Contains(call, "cuda"));
    const std::string calls = CountInWords(failures.count, "call");
    Suspect suspect{
        call + error,
        failures.calls_ns,
        0,
        absl::StrCat(calls, " to ", call, " failed with ", error, "."),
        "Check that call's result, and correct what it is given: a call that fails does "
        "none of its work.",
        failures.witnesses};
    if (EndsContext(failure.second)) {
      suspect.evidence = absl::StrCat(calls, " failed with ", error, ", first ", call,
                                      ". That error comes from the GPU, and ends its context.");
      suspect.fix = "Run the program under compute-sanitizer to find the kernel at fault.";
    }
    suspects.push_back(std::move(suspect));
  }
  return suspects;
}

}  // namespace gpuprof::impl
