// The CUDA contexts that timed work can have run in.
#pragma once

#include <gpuprof/status.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/record/cupti/driver.h"
#include "lib/record/host/worker.h"

namespace gpuprof::impl {

struct LiveContext {
  void* handle = nullptr;
  std::uint64_t id = 0;  // a reset keeps the handle, and changes this
  int device = 0;
  std::string bus_id;  // NVML numbers devices in another order, and knows them by this
  std::size_t l2_bytes = 0;
};

// The calling thread's, and every primary context that exists. It makes none.
Result<std::vector<LiveContext>> LiveContexts(const Driver& driver, Deadline deadline);

}  // namespace gpuprof::impl
