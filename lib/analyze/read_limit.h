// GPUPROF_READ_LIMIT: the memory that reading a trace, and working on it, may take.
//
// The library cannot see its host's allocations, so it estimates those that grow with a trace, each
// result with an Allowance. The command also counts every byte that it takes, on the MemoryMeter.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <string>

namespace gpuprof::impl {

// Granted on top of the limit, for buffers and the like that even the smallest trace needs.
inline constexpr std::uint64_t kWorkingRoomBytes = 16 << 20;

// The variable's value, or else half of the machine's memory.
Result<std::uint64_t> ReadLimit();

// "<what> would take more than 1 GiB of memory. <remedy>, or raise GPUPROF_READ_LIMIT."
Status OverReadLimit(const std::string& what, std::uint64_t limit, const std::string& remedy);

// The memory of one result, such as a table.
class Allowance {
 public:
  // `what` and `remedy` are for OverReadLimit.
  Allowance(std::string what, std::string remedy);
  // Throws a StatusError once the sum passes the limit.
  void Charge(std::uint64_t bytes);

 private:
  std::string what_, remedy_;
  std::uint64_t limit_;
  std::uint64_t used_ = 0;
};

// Counts a process's bytes, from any thread. It does nothing until it is started.
class MemoryMeter {
 public:
  // `on_excess` is called once `bytes` more are held than now. It must not return.
  static void Start(std::uint64_t bytes, void (*on_excess)());
  // Negative for a release.
  static void Add(std::int64_t bytes);
};

}  // namespace gpuprof::impl
