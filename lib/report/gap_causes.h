// Why a GPU was idle in one gap, and what the host was doing meanwhile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/analyze/call_roles.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {

// A time in which one device had no work.
struct DeviceGap {
  std::int64_t start = 0, end = 0;
  std::uint32_t device = 0;
  Kind next_kind = Kind::kKernel;
  const Event* next = nullptr;  // the work that ended it
  // The work that `next` followed: the last on its stream, or else on its device.
  const Event* previous = nullptr;
  std::vector<const Event*> calls{}, os_calls{};  // that overlap it, by their starts

  [[nodiscard]] std::int64_t duration() const { return end - start; }
};

inline constexpr char kHostCodeCause[] = "host code";

struct GapStory {
  struct Activity {
    std::string_view name;  // empty if there was none
    std::int64_t ns = 0;
  };
  Activity host;     // the CUDA call that took the most of it, or "its own code"
  Activity os_call;  // likewise, of the thread that launched the next work

  // The rest is known only if the next work's call is.
  const Event* launch = nullptr;
  std::int64_t queued_ns = 0;  // at its end, with the next work launched
  bool mostly_queued = false;
  std::string cause{};  // docs/findings.md lists them
};

// For one process.
class GapTeller {
 public:
  GapTeller(const Model& model, const Process& process);

  GapStory Tell(const DeviceGap& gap);

 private:
  // What a call can put on a stream that holds up later work, and leaves no record of work itself.
  enum Obstacle : std::uint8_t { kHostFunction, kPrefetch, kStreamWait, kObstacles };

  // Such as "host function (cudaLaunchHostFunc)", if one was queued just before the gap's next
  // work.
  [[nodiscard]] std::optional<std::string> InTheWay(Obstacle obstacle, const DeviceGap& gap) const;
  [[nodiscard]] std::string CauseWhileQueued(const DeviceGap& gap, const GapStory& story) const;
  std::string CauseWhileEmpty(const DeviceGap& gap, const GapStory& story);
  bool LoadsLazily(const Event& call);

  const Model& model_;
  const Process& process_;
  CallRoles roles_;
  std::vector<const Event*> obstacles_[kObstacles];  // calls, in order
  std::vector<std::uint32_t> first_launches_;        // each kernel's first correlation id, in order
};

}  // namespace gpuprof::impl
