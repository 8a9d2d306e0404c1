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
    kTime,     // it has no thread: such as a Unified Memory event outside any kernel
    kUnknown,  // its call is missing, or is one of several
  };
  Basis basis = Basis::kUnknown;
  std::uint32_t node = kNone;
  // When it was launched. These differ only if that is unknown.
  std::int64_t from = 0;
  std::int64_t to = kEndOfTime;
  const Event* call = nullptr;
  // Its thread works for another, whose ranges it may have besides those of `node`.
  bool waiter_unsure = false;
};

// For one process, and fastest when asked in order.
class Attributor {
 public:
  Attributor(const Model& model, const Process& process)
      : model_(model), process_(process), calls_(process.calls) {}

  // For any kind that does not join by kernel.
  Origin Of(Kind kind, const Event& event);
  // For any kind. A Unified Memory event has one for each kernel that it falls in, and work in a
  // conditional body one for each launch that may have run it.
  absl::InlinedVector<Origin, 2> AllOf(Kind kind, const Event& event);

  struct Innermost {
    std::uint32_t node = kNone;
    bool ambiguous =
        false;  // other kernels or threads suggest other ranges, or its call is missing
  };
  Innermost InnermostOf(Kind kind, const Event& event);

 private:
  using Origins = absl::InlinedVector<Origin, 2>;
  [[nodiscard]] Origin OfThread(const Event& event) const;
  [[nodiscard]] Origin OfRange(const Event& range) const;
  Origin OfWork(const Event& work);
  void AddOriginsOfWork(const Event& work, Origins& origins);
  Origin OfAnyLaunch(const UnsureLaunches::Candidates& launches, const Event& work);

  const Model& model_;
  const Process& process_;
  CallFinder calls_;
  // What OfAnyLaunch found last, since a body's records come in runs.
  UnsureLaunches::Candidates last_launches_;
  Origin last_origin_;
};

}  // namespace gpuprof::impl
