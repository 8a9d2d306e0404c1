#include "lib/analyze/shape_names.h"

#include "absl/strings/str_cat.h"

namespace gpuprof::impl {
namespace {

// The first stands for any number past the last.
template <class T>
T Pick(std::uint32_t index, std::initializer_list<T> choices) {
  return choices.begin()[index < choices.size() ? index : 0];
}

}  // namespace

std::uint32_t NsysCopyKind(Kind kind, const Shape& shape) {
  if (kind != Kind::kUm) return shape.type <= 10 ? shape.type : 0;
  return shape.type == kUmToDevice ? 11 : shape.type == kUmToHost ? 12 : 13;
}

const char* CopyKindLabel(std::uint32_t nsys_kind) {
  return Pick(nsys_kind,
              {"Unknown", "Host-to-Device", "Device-to-Host", "Host-to-Array", "Array-to-Host",
               "Array-to-Array", "Array-to-Device", "Device-to-Array", "Device-to-Device",
               "Host-to-Host", "Peer-to-Peer", "Unified Host-to-Device", "Unified Device-to-Host",
               "Unified Device-to-Device"});
}

const char* MemoryKindLabel(std::uint32_t kind) {
  return Pick(kind, {"Unknown", "Pageable", "Pinned", "Device", "Array", "Managed", "Device Static",
                     "Managed Static"});
}

std::string OperationName(Kind kind, const Shape& shape) {
  return kind == Kind::kMemset
             ? "[CUDA memset]"
             : absl::StrCat("[CUDA memcpy ", CopyKindLabel(NsysCopyKind(kind, shape)), "]");
}

std::string EventName(const Model& model, Kind kind, const Event& event) {
  const Shape& shape = model.ShapeOf(event);
  switch (kind) {
    case Kind::kKernel:
      return model.KernelOf(event).brief;
    case Kind::kCopy:
    case Kind::kMemset:
      return OperationName(kind, shape);
    case Kind::kCall:
      return std::string(PlainCallName(model.NameOf(event)));
    case Kind::kUm:
      if (IsMigration(shape.type)) return OperationName(kind, shape);
      return Pick(shape.type - kUmToHost, {"Unknown counter", "CPU page fault", "GPU page fault",
                                           "Thrashing", "Throttling", "Remote map"});
    case Kind::kAllocation:
      return absl::StrCat(MemoryKindLabel(shape.target_memory),
                          shape.type == kAllocate ? " allocation" : " release");
    default:
      return model.RangeName(event);
  }
}

Direction DirectionOf(Kind kind, const Shape& shape) {
  using D = Direction;
  return Pick(
      NsysCopyKind(kind, shape),
      {D::kUnknown, D::kHostToDevice, D::kDeviceToHost, D::kHostToDevice, D::kDeviceToHost,
       D::kDeviceToDevice, D::kDeviceToDevice, D::kDeviceToDevice, D::kDeviceToDevice,
       D::kHostToHost, D::kPeerToPeer, D::kHostToDevice, D::kDeviceToHost, D::kDeviceToDevice});
}

MemoryKind MemoryKindOf(std::uint32_t kind) {
  return kind <= static_cast<std::uint32_t>(MemoryKind::kManagedStatic)
             ? static_cast<MemoryKind>(kind)
             : MemoryKind::kUnknown;
}

const char* KeyOf(Direction direction) {
  return Pick(static_cast<std::uint32_t>(direction),
              {"unknown", "host_to_device", "device_to_host", "device_to_device", "host_to_host",
               "peer_to_peer"});
}

const char* KeyOf(MemoryKind kind) {
  return Pick(static_cast<std::uint32_t>(kind), {"unknown", "pageable", "pinned", "device", "array",
                                                 "managed", "device_static", "managed_static"});
}

const char* UmTypeKey(std::uint32_t type) {
  return Pick(type, {"unknown", "host_to_device", "device_to_host", "cpu_fault", "gpu_fault",
                     "thrashing", "throttling", "remote_map", "device_to_device"});
}

const char* UmCauseKey(const Shape& shape) {
  if (IsMigration(shape.type))
    return Pick(shape.flags, {"unknown", "user_prefetch", "fault", "driver_prefetch", "eviction",
                              "access_counter"});
  if (shape.type == kUmRemoteMap)
    return Pick(shape.flags,
                {"unknown", "coherence", "thrashing", "policy", "out_of_memory", "eviction"});
  if (shape.type == kUmThrashing || shape.type == kUmThrottling)
    return (shape.flags & 1) != 0 ? "cpu" : "gpu";
  return Pick(shape.flags, {"unknown", "read", "write", "atomic", "prefetch"});
}

const char* SyncTypeKey(std::uint32_t type) {
  return Pick(type, {"unknown", "event", "stream_wait_event", "stream", "context"});
}

}  // namespace gpuprof::impl
