// A record that a query selects.
#pragma once

#include <cstdint>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Why a record only may belong.
enum class Doubt : std::uint8_t { kSure, kOrigin, kStream, kDirection, kWait, kMemory, kFreed };

struct Hit {
  const Process* process;
  const Event* event;
  // The same record, where it is of that type; otherwise null.
  const MemoryEvent* memory_event;
  std::int64_t count;  // how many of the subject it stands for
  std::int64_t bytes;
  Doubt doubt;
  bool cut;  // a range that reaches past an edge of the recording

  [[nodiscard]] bool sure() const { return doubt == Doubt::kSure; }
  // For an allocation.
  [[nodiscard]] std::uint32_t region() const {
    return process->memory.RegionOf(process->allocations.IndexOf(*memory_event));
  }
};

}  // namespace gpuprof::impl
