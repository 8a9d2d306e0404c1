// The names of the process's threads.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

// With the operating system's id and name.
ThreadInfo DescribeThisThread();

// Thread-safe.
class ThreadNames {
 public:
  // A name that the program chose, through NVTX, outranks the one that the system suggests.
  void Choose(const ThreadInfo& thread) { Set(thread, true); }
  void Suggest(const ThreadInfo& thread) { Set(thread, false); }

  [[nodiscard]] std::vector<ThreadInfo> All() const;
  // Changes whenever All does.
  [[nodiscard]] std::uint64_t generation() const;

  Mutex& mutex_for_fork() ABSL_LOCK_RETURNED(mutex_) { return mutex_; }

 private:
  struct Name {
    std::string text;
    bool chosen = false;
  };

  void Set(const ThreadInfo& thread, bool chosen);
  void MakeRoom() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  std::map<std::uint32_t, Name> names_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t generation_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace gpuprof::impl
