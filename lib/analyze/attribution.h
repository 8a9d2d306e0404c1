// Where a record was launched: GPU record -> correlation id -> API call -> the ranges open on that
// thread.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {

struct Origin {
  enum class Basis {
    kThread,   // its call or range is known, and so is `node`
    kTime,     // it has no thread: a Unified Memory event outside any kernel
    kUnknown,  // its call is missing
  };
  Basis basis = Basis::kUnknown;
  std::uint32_t node = kNone;
  // When it was launched. These differ only if that is unknown.
  std::int64_t from = 0;
  std::int64_t to = kEndOfTime;
  const Event* call = nullptr;
};

// For one process, and fastest when asked in order.
class Attributor {
 public:
  Attributor(const Model& model, const Process& process)
      : model_(model), process_(process), calls_(process.calls) {}

  // For any kind but Unified Memory events.
  Origin Of(Kind kind, const Event& event);
  // For any kind. A Unified Memory event has one for each kernel that it falls in.
  absl::InlinedVector<Origin, 2> AllOf(Kind kind, const Event& event);

  struct Innermost {
    std::uint32_t node = kNone;
    bool ambiguous =
        false;  // other kernels or threads suggest other ranges, or its call is missing
  };
  Innermost InnermostOf(Kind kind, const Event& event);

 private:
  [[nodiscard]] Origin OfCall(const Event& call) const;

  const Model& model_;
  const Process& process_;
  CallFinder calls_;
};

}  // namespace gpuprof::impl
