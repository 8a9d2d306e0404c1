#include "lib/record/sources/calls/call_rows.h"

#include <cstring>
#include <optional>
#include <utility>

namespace gpuprof::impl {

inline void CallRows::AddCall(const CallEvent& event, std::uint32_t thread, const Row& row) {
  const CallType type = event.type == CallEvent::kRuntime ? kRuntimeCall : kDriverCall;
  const CallInfo& call = calls_[type][event.id];
  if (names_[type].empty()) names_[type].resize(calls_[type].size());
  CachedName& name = names_[type][event.id];
  if (name.generation != chunks_.generation())
    name = {chunks_.generation(), chunks_.Name(call.name)};

  const bool destroyed_context = (event.flags & CallEvent::kDestroyedContext) != 0;
  Shape& shape = call_shape_;
  shape.name = name.index;
  shape.type = type;
  shape.flags = event.flags & ~CallEvent::kDestroyedContext;
  shape.thread = thread;
  shape.context = destroyed_context ? event.stream_or_context : 0;
  shape.stream = destroyed_context ? 0 : event.stream_or_context;
  shape.result = event.result;
  chunks_.Add(Kind::kCall, shape, row);

  if (event.result == 0) return;
  if (call.does_work && failure_.empty()) failure_ = DescribeFailure(call, event.result);
  incidents_.NoteResult({call.name, event.result, event.correlation, row.start, row.end});
}

void CallRows::AddOther(const CallEvent& event, std::string_view following, std::uint32_t thread,
                        Row row) {
  Shape shape;
  if (event.type == CallEvent::kSync) {
    shape.type = event.id;
    shape.context = event.result;
    shape.stream = event.stream_or_context;
    chunks_.Add(Kind::kSync, shape, row);
  } else if (event.type == CallEvent::kCapture) {
    shape.thread = thread;
    chunks_.Add(Kind::kCapture, shape, row);
  } else if (event.type == CallEvent::kGraphNode) {
    shape.thread = thread;
    row.address = event.end_or_value;
    row.value = event.original_node();
    chunks_.Add(Kind::kGraphNode, shape, row);
  } else if (event.type == CallEvent::kCallSite) {
    shape.type = event.id;
    shape.name = chunks_.Name(following);
    std::memcpy(&row.address, following.data(), sizeof row.address);
    chunks_.Add(Kind::kCallSite, shape, row);
  } else {
    const bool has_cuda_id = (event.flags & CallEvent::kHasCudaId) != 0;
    const char* name = nullptr;
    std::memcpy(&name, following.data(), sizeof name);
    streams_.push_back({event.stream_or_context,
                        has_cuda_id ? std::optional(event.end_or_value) : std::nullopt,
                        (event.flags & CallEvent::kIsDefault) != 0, name == nullptr ? "" : name});
  }
}

std::size_t CallRows::Read(std::string_view events, std::uint32_t thread,
                           const TickConverter& ticks) {
  const std::int64_t until = ticks.latest().ticks;
  std::size_t at = 0;
  for (; at < events.size(); at += sizeof(CallEvent)) {
    CallEvent event{};
    std::memcpy(&event, events.data() + at, sizeof event);
    const bool is_call = event.type == CallEvent::kRuntime || event.type == CallEvent::kDriver;
    const bool has_end = is_call || event.type == CallEvent::kSync;
    const std::int64_t end_ticks =
        has_end ? static_cast<std::int64_t>(event.end_or_value) : event.start_ticks;
    if (end_ticks > until) break;
    const Row row{ticks.ToNs(event.start_ticks), ticks.ToNs(end_ticks), event.correlation};
    if (is_call) {
      AddCall(event, thread, row);
    } else {
      AddOther(event, events.substr(at + sizeof event, event.following_bytes()), thread, row);
      at += event.following_bytes();
    }
  }
  return at;
}

std::vector<StreamInfo> CallRows::TakeStreams() { return std::exchange(streams_, {}); }

std::string CallRows::TakeFailure() { return std::exchange(failure_, {}); }

}  // namespace gpuprof::impl
