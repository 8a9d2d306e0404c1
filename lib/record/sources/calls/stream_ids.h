// Turns a stream's handle into the id that CUPTI's records give it, and learns CUDA's own id for
// it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "lib/record/cupti/library.h"
#include "lib/record/host/event_log.h"
#include "lib/record/sources/calls/driver_queries.h"
#include "lib/record/sources/facts/cuda_facts.h"

namespace gpuprof::impl {

// Thread-safe, and takes no lock.
class StreamIds {
 public:
  struct Entry {
    CUstream stream = nullptr;
    CUcontext context = nullptr;
    std::uint32_t generation = 0;
    std::uint32_t id = 0;
  };
  // One thread's answers so far.
  using Memo = std::array<Entry, 64>;

  StreamIds(const CuptiLibrary& cupti, const DriverQueries& queries, CudaFacts& facts)
      : cupti_(cupti), queries_(queries), facts_(facts) {}

  // `stream` must be live. The id is 0 if CUPTI does not say. A stream that is new to this thread
  // is described in `log`.
  std::uint32_t IdOf(CUcontext context, CUstream stream, bool per_thread, Memo& memo,
                     EventLog& log) const {
    if (stream == nullptr) stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(stream) * 0x9E3779B97F4A7C15;
    Entry& entry = memo[(hash >> 32) % memo.size()];
    const std::uint32_t generation = facts_.stream_generation.load(std::memory_order_acquire);
    if (entry.stream == stream && entry.context == context && entry.generation == generation)
      return entry.id;
    entry = {stream, context, generation};
    return Ask(entry, log);
  }

  // Once handles may mean other streams.
  void ForgetAnswers() { ++facts_.stream_generation; }

 private:
  std::uint32_t Ask(Entry& entry, EventLog& log) const;

  const CuptiLibrary& cupti_;
  const DriverQueries& queries_;
  CudaFacts& facts_;
};

}  // namespace gpuprof::impl
