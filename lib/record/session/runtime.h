// The Sessions that exist, and what happens to them at a trigger, a fork and exit.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

namespace gpuprof::impl {

class Recording;

// Thread-safe, and never destroyed.
class Registry {
 public:
  using Recordings = std::vector<std::shared_ptr<Recording>>;

  // The first call pins this module in memory, and registers the fork and exit handlers.
  static Registry& Get();
  static bool Exists();
  // Whether this is a child, forked after that call. It lacks the threads, and must not touch the
  // locks.
  static bool Forked();
  // Fails in such a child, and once the process is exiting.
  static Status Usable();

  void Add(std::shared_ptr<Recording> recording);
  void Remove(const Recording& recording);
  [[nodiscard]] bool Empty() const;

  // Exit handlers run newest first, so ours is registered again once CUDA has registered its own.
  void WatchExit();

  // Returns the Sessions for which this range is a trigger.
  Recordings OnRangeBegin(std::string_view domain, std::string_view name) const;
  void EndWithRange(std::uint64_t id, Recordings triggered);
  void OnRangeEnd(std::uint64_t id);
  void OnProfilerApi(bool start) const;

 private:
  Registry();
  [[nodiscard]] Recordings All() const;
  void Reroute() const;
  static void OnExit();

  mutable std::mutex mutex_;
  Recordings recordings_;
  std::multimap<std::uint64_t, Recordings> triggers_;
  int exit_handlers_ = 0;
};

}  // namespace gpuprof::impl
