// Decides where a range goes: into the log, to a Session that waits for it, to another copy of
// gpuprof or another tool, to the parent process, or nowhere.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "lib/record/session/bridge.h"
#include "lib/record/sources/ranges/child_ranges.h"
#include "lib/record/sources/ranges/range_log.h"
#include "lib/record/sources/ranges/range_watcher.h"

namespace gpuprof::impl {

// Thread-safe.
class RangeRouter {
 public:
  enum Route : std::uint32_t {
    kToLog = 1,        // a Session is open, or is about to be injected
    kToTriggers = 2,   // a Session captures by range
    kToNvtx = 4,       // another NVTX tool listens
    kToInjected = 8,   // `gpuprof run` listens
    kUndecided = 16,   // no Range has looked for either yet
    kToParent = 32,    // this is a forked child that cannot record
    kBeforeCuda = 64,  // the injected Session has not started
    kToWatcher = 128,  // one thread has a Watch
  };
  // Bits of a range's id, above those that the log uses.
  static constexpr std::uint64_t kIsTrigger = std::uint64_t{1} << 61;
  static constexpr std::uint64_t kLogIdMask = (std::uint64_t{1} << RangeLog::kIdBits) - 1;

  struct Triggers {
    // Logs the range too, and returns its id, with kIsTrigger if `end` must be told of it.
    std::function<std::uint64_t(const RangeSpec&)> begin;
    std::function<void(std::uint64_t id)> end;
  };
  using EarlyWatcher = void (*)(const RangeSpec&);

  // While it lives, `watcher`, unless null, hears of this thread's Ranges. One at a time.
  class Watch {
   public:
    Watch(RangeRouter& router, RangeWatcher* watcher);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

   private:
    RangeRouter* const router_;  // null without a watcher
  };

  RangeRouter(RangeLog& log, ChildRanges& children, Bridges& bridges, Triggers triggers);

  static std::uint64_t ParentNamedBy(std::uint64_t token);

  void SetRoute(Route route, bool on);
  // `watcher` sees each range first, until kBeforeCuda is taken off.
  void WatchBeforeCuda(EarlyWatcher watcher);
  // From here on, NVTX's ranges go to the parent process, and the program's own go nowhere.
  void SendToParent();

  // For a gpuprof::Range. The id is 0 for a range that is dropped.
  std::uint64_t Begin(const RangeSpec& range) noexcept {
    const std::uint32_t routes = routes_.load(std::memory_order_relaxed) & (kToLog | kToWatcher);
    if (routes == kToLog) return BeginHere(range);
    return (routes & kToLog) != 0 ? BeginAndTell(range) : BeginElsewhere(range);
  }
  // For a range that came from NVTX or from another copy, and so must not go back.
  std::uint64_t BeginHere(const RangeSpec& range) noexcept {
    const std::uint32_t routes = routes_.load(std::memory_order_acquire);
    if ((routes & (kToTriggers | kToParent | kBeforeCuda)) != 0) return BeginWatched(range);
    return (routes & kToLog) != 0 ? log_.Begin(range) : 0;
  }
  void End(std::uint64_t id) noexcept;
  // `type` is a DeclaredType.
  void Declare(std::uint64_t id, std::uint32_t type, std::uint64_t amount) noexcept;

 private:
  std::uint64_t BeginAndTell(const RangeSpec& range) noexcept;
  std::uint64_t BeginElsewhere(const RangeSpec& range) noexcept;
  std::uint64_t BeginWatched(const RangeSpec& range) noexcept;
  void LookForListeners();

  RangeLog& log_;
  ChildRanges& children_;
  Bridges& bridges_;
  const Triggers triggers_;
  std::atomic<std::uint32_t> routes_{kUndecided};
  std::atomic<bool> nvtx_tool_is_gpuprof_{false};
  std::atomic<EarlyWatcher> early_watcher_{nullptr};
};

}  // namespace gpuprof::impl
