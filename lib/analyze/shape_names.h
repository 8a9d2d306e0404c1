// The words for the numbers in a Shape.
#pragma once

#include <gpuprof/records.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// nsys numbers its Unified Memory copies after CUPTI's explicit ones.
inline constexpr std::uint32_t kNsysCopyKinds = 14;
std::uint32_t NsysCopyKind(Kind kind, const Shape& shape);
const char* CopyKindLabel(std::uint32_t nsys_kind);  // "Host-to-Device"
const char* MemoryKindLabel(std::uint32_t kind);     // "Pageable"

// "[CUDA memcpy Host-to-Device]" or "[CUDA memset]", for a copy, memset or migration.
std::string OperationName(Kind kind, const Shape& shape);
// A kernel's short name, an operation's, a call's, a range's, or a counter's.
std::string EventName(const Model& model, Kind kind, const Event& event);

// Of a copy or a migration. Arrays count as device memory.
Direction DirectionOf(Kind kind, const Shape& shape);
MemoryKind MemoryKindOf(std::uint32_t kind);

const char* KeyOf(Direction direction);       // "host_to_device"
const char* KeyOf(MemoryKind kind);           // "pageable"
const char* UmTypeKey(std::uint32_t type);    // "cpu_fault"
const char* UmCauseKey(const Shape& shape);   // "driver_prefetch"
const char* SyncTypeKey(std::uint32_t type);  // "stream"

}  // namespace gpuprof::impl
