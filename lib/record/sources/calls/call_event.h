// What callbacks write to a thread's log.
#pragma once

#include <cstdint>

namespace gpuprof::impl {

struct CallEvent {
  enum Type : std::uint8_t { kRuntime, kDriver, kSync, kCapture, kCallSite, kStream };
  // Of kStream.
  enum StreamFlag : std::uint8_t { kIsDefault = 1, kHasCudaId = 2 };

  std::int64_t start_ticks;
  // A call or a sync: the ticks at its end. kCallSite: the return address. kStream: CUDA's id.
  std::uint64_t end_or_value;
  std::uint32_t correlation;
  // A call: what it returned. kSync: the context. kCallSite: the frame's depth.
  std::uint32_t result;
  // CUPTI's id of a stream, or for a call that destroyed a context, of that.
  std::uint32_t stream_or_context;
  std::uint16_t id;  // a call: its callback id. kSync: a SyncType. kCallSite: a CallType.
  Type type;
  std::uint8_t flags;  // a call: CallFlags, and kDestroyedContext

  static constexpr std::uint8_t kDestroyedContext = 128;
};
static_assert(sizeof(CallEvent) == 32);

}  // namespace gpuprof::impl
