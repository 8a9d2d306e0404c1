// CUPTI's interfaces to the hardware counters, which a loaded CUPTI may or may not have.
//
//   perf_call::ChipName call;
//   call.device = 1;
//   Status status = perf.Call(call);
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "lib/base/mutex.h"
#include "lib/record/cupti/library.h"
#include "lib/record/cupti/perf_calls.h"

namespace gpuprof::impl {

// Thread-safe.
class PerfLibrary {
 public:
  // Loads the libnvperf libraries that lie beside `cupti`, and calls nothing.
  static Result<std::shared_ptr<const PerfLibrary>> Open(const CuptiLibrary& cupti);

  // Needs cuInit, and comes before any call about a device. Again after each cuptiFinalize. The
  // first takes about 80 ms.
  [[nodiscard]] Status Initialize() const;
  // Such as "GH100". It calls Initialize, without which CUPTI crashes here.
  [[nodiscard]] Result<std::string> ChipName(std::uint32_t device) const;

  // Ok, or the cause and the remedy. A CUPTI that lacks the function is kVersionMismatch.
  template <class Params>
  [[nodiscard]] Status Call(Params& params) const {
    return Check(Invoke(Params::kFunction, &params), Params::kFunction);
  }
  // The two halves of Call, for a caller that tells results apart, or has CUPTI's own parameters.
  // `function` must be a literal.
  [[nodiscard]] CUptiResult Invoke(const char* function, void* params) const;
  [[nodiscard]] Status Check(CUptiResult result, const char* function) const;
  // Ok if this CUPTI has `function`, and otherwise what Call would say.
  [[nodiscard]] Status Has(const char* function) const;

  PerfLibrary(CuptiLibrary cupti, void* handle) : cupti_(std::move(cupti)), handle_(handle) {}

 private:
  [[nodiscard]] void* Find(const char* function) const;

  const CuptiLibrary cupti_;
  void* const handle_;
  // dlsym waits while any thread loads a library, which can take seconds.
  mutable Mutex mutex_;
  mutable std::unordered_map<std::string_view, void*> found_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
