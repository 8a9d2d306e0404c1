// Empties L2 caches as nvbench does: by setting a buffer of the cache's size.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "lib/record/bench/live_contexts.h"

namespace gpuprof::impl {

// It keeps each buffer from one flush to the next: the driver wipes freed memory in the background,
// which would run beside the timed work.
class CacheFlusher {
 public:
  explicit CacheFlusher(Driver driver) : driver_(std::move(driver)) {}

  // Returns once the flush has ended, or at the deadline.
  Status Flush(const LiveContext& context, Deadline deadline);
  // Frees the buffers. Those of other contexts went with them.
  void Release(const std::vector<LiveContext>& contexts);
  [[nodiscard]] bool holds_buffers() const { return !buffers_.empty(); }

 private:
  Status FlushCurrent(const LiveContext& context, Deadline deadline);
  [[nodiscard]] Status Failure(const char* call, int result) const;

  Driver driver_;
  std::map<std::uint64_t, std::uint64_t> buffers_;  // addresses, by the context's id
};

}  // namespace gpuprof::impl
