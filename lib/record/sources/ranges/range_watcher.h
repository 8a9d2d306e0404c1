// Hears of one thread's gpuprof::Ranges as they begin and end, on that thread.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpuprof::impl {

class RangeWatcher {
 public:
  virtual ~RangeWatcher() = default;
  // `id` is the range's in the trace.
  virtual void OnBegin(std::string_view name, std::uint64_t id) = 0;
  // Also for ranges that began before it watched, or on another thread.
  virtual void OnEnd(std::uint64_t id) = 0;
};

}  // namespace gpuprof::impl
