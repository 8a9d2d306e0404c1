// Stores and chunks for tests, which need no bytes that can be read.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "lib/record/sink/trace_store.h"

namespace gpuprof::impl {

inline constexpr std::uint64_t kChunkBytes = 100;
inline constexpr std::uint64_t kChunkRows = 10;

inline std::shared_ptr<TraceStore> MakeStore(std::uint64_t room_for_chunks,
                                             std::optional<std::int64_t> keep_last_ns = {}) {
  std::optional<std::chrono::nanoseconds> keep_last;
  if (keep_last_ns) keep_last.emplace(*keep_last_ns);
  return std::make_shared<TraceStore>(room_for_chunks * kChunkBytes, keep_last, nullptr);
}

// It holds kernels if they have a time of launch, and otherwise calls.
inline void AddChunk(TraceStore& store, std::uint64_t sequence, std::int64_t latest_ns,
                     std::int64_t launched_since_ns = 0) {
  EncodedChunk chunk;
  chunk.rows = kChunkRows;
  chunk.records[IndexOf(launched_since_ns != 0 ? Source::kKernels : Source::kApiCalls)] =
      kChunkRows;
  chunk.latest_ns = latest_ns;
  store.AddChunk(Segment::InMemory(std::make_shared<std::string>(kChunkBytes, 'x')), sequence,
                 chunk, launched_since_ns);
}

}  // namespace gpuprof::impl
