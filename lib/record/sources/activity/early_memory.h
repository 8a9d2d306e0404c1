// Managed memory that was allocated before the Unified Memory counters were enabled.
//
// CUPTI begins to listen to the driver only at the next managed allocation, and until then reports
// nothing, without an error.
#pragma once

#include <gpuprof/status.h>

#include "lib/record/cupti/driver.h"

namespace gpuprof::impl {

// If the process has such memory, makes one more allocation, of one byte. That is never freed,
// since freeing would synchronize.
Status WatchEarlyManagedMemory(const Driver& driver);

// One byte of managed memory while it lives, if the process has a primary context. Its end
// synchronizes that context.
class ManagedByte {
 public:
  explicit ManagedByte(const Driver& driver);
  ManagedByte(const ManagedByte&) = delete;
  ManagedByte& operator=(const ManagedByte&) = delete;
  ~ManagedByte();

 private:
  const Driver& driver_;
  void* context_ = nullptr;
  unsigned long long address_ = 0;
};

}  // namespace gpuprof::impl
