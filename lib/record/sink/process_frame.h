// The packet that describes the process, which is written again whenever it has changed.
#pragma once

#include <cstdint>
#include <functional>

#include "lib/base/mutex.h"
#include "lib/format/frame_writer.h"
#include "lib/record/host/thread_names.h"

namespace gpuprof::impl {

// Thread-safe.
class ProcessFrame {
 public:
  explicit ProcessFrame(const ThreadNames& threads);

  void Change(const std::function<void(ProcessInfo&)>& change);
  // As of the last Get.
  [[nodiscard]] ProcessInfo info() const;
  // The same frame as before, unless something has changed; then what `write` makes.
  Frame Get(const std::function<Frame(const ProcessInfo&)>& write);

 private:
  const ThreadNames& threads_;
  mutable Mutex mutex_;
  ProcessInfo info_ ABSL_GUARDED_BY(mutex_);
  Frame frame_ ABSL_GUARDED_BY(mutex_);  // null while out of date
  std::uint64_t generation_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace gpuprof::impl
