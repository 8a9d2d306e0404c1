// What callbacks write to a thread's log.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include "lib/record/host/event_log.h"

namespace gpuprof::impl {

// Return addresses follow a kCallSite, and a pointer to its name, or null, follows a kStream.
struct CallEvent {
  enum Type : std::uint8_t { kRuntime, kDriver, kSync, kCapture, kCallSite, kStream, kGraphNode };
  // Of kStream.
  enum StreamFlag : std::uint8_t { kIsDefault = 1, kHasCudaId = 2 };

  std::int64_t start_ticks;
  // A call or a sync: the ticks at its end. kCallSite: how many addresses follow. kStream: CUDA's
  // id.
  std::uint64_t end_or_value;
  std::uint32_t correlation;
  // A call: what it returned. kSync: the context.
  std::uint32_t result;
  // CUPTI's id of a stream, or for a call that destroyed a context, of that.
  std::uint32_t stream_or_context;
  std::uint16_t id;  // a call: its callback id. kSync: a SyncType. kCallSite: a CallType.
  Type type;
  std::uint8_t flags;  // a call: CallFlags, and kDestroyedContext

  static constexpr std::uint8_t kDestroyedContext = 128;

  [[nodiscard]] std::size_t following_bytes() const {
    if (type == kCallSite) return end_or_value * sizeof(std::uint64_t);
    return type == kStream ? sizeof(void*) : 0;
  }

  // A kGraphNode has its id in `end_or_value`, and that of its original in two halves.
  static CallEvent OfGraphNode(std::int64_t ticks, std::uint64_t node, std::uint64_t original) {
    const auto upper = static_cast<std::uint32_t>(original >> 32);
    return {ticks, node, 0, upper, static_cast<std::uint32_t>(original), 0, kGraphNode, 0};
  }
  [[nodiscard]] std::uint64_t original_node() const {
    return std::uint64_t{result} << 32 | stream_or_context;
  }
};
static_assert(sizeof(CallEvent) == 32);

// Returns whether there was room. `following` may be null if nothing follows the event.
inline bool Append(EventLog& log, const CallEvent& event, const void* following = nullptr) {
  const std::size_t more = following == nullptr ? 0 : event.following_bytes();
  char* out = log.Reserve(sizeof event + more);
  if (out == nullptr) return false;
  new (out) CallEvent(event);
  if (following != nullptr) std::memcpy(out + sizeof event, following, more);
  log.Commit(sizeof event + more);
  return true;
}

}  // namespace gpuprof::impl
