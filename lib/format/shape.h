// A record is a Row and a Shape. proto/gpuprof.proto documents each field.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

namespace gpuprof::impl {

// Values of Shape::type and Shape::flags.
enum CallType : std::uint32_t { kRuntimeCall, kDriverCall };
enum CallFlag : std::uint32_t {
  kNoWorkDue = 1,
  kOutlastsStop = 2,
  kGraphFromBeforeAttach = 4,
  kNoBytes = 8,
  kGraphHasBranches = 16,
};
enum SyncType : std::uint32_t { kEventSync = 1, kStreamWaitsForEvent, kStreamSync, kContextSync };
enum WorkFlag : std::uint32_t { kUnsized = 1, kGraphWasUpdated = 2 };
enum KernelFlag : std::uint32_t { kLocalBytesFromCuda = 4 };
enum AllocationType : std::uint32_t { kAllocate = 1, kRelease };
enum UmType : std::uint32_t {
  kUmToDevice = 1,
  kUmToHost,
  kUmCpuFault,
  kUmGpuFault,
  kUmThrashing,
  kUmThrottling,
  kUmRemoteMap,
  kUmBetweenDevices
};
enum MigrationCause : std::uint32_t {
  kByUser = 1,
  kByFault,
  kByDriver,
  kByEviction,
  kByAccessCounter
};
enum RangeType : std::uint32_t { kPushPop, kStartEnd, kMark };
enum DeclaredType : std::uint32_t { kDeclaredBytes = 1, kDeclaredFlops };
enum RangeFlag : std::uint32_t {
  kRangeOpen = 1,
  kRangeNumbered = 2,
  kRangeNvtx = 4,
  kRangeCrossThread = 8
};

inline bool IsMigration(std::uint32_t type) {
  return type == kUmToDevice || type == kUmToHost || type == kUmBetweenDevices;
}

inline bool HasBytes(std::uint32_t um_type) {
  return IsMigration(um_type) || um_type == kUmThrashing || um_type == kUmRemoteMap;
}

struct Shape {
  std::uint32_t name = 0, domain = 0, demangled = 0, short_name = 0;
  std::uint32_t type = 0, flags = 0, thread = 0;
  std::uint32_t device = 0, context = 0, green_context = 0, stream = 0;
  std::uint32_t grid_x = 0, grid_y = 0, grid_z = 0, block_x = 0, block_y = 0, block_z = 0;
  std::uint32_t registers = 0, static_shared_bytes = 0, dynamic_shared_bytes = 0, local_bytes = 0;
  std::uint32_t source_memory = 0, target_memory = 0, source_device = 0, target_device = 0;
  std::uint32_t result = 0, copies = 0, resident_blocks = 0;
  std::uint64_t bytes = 0, graph_node = 0;

  // Of a copy or memset.
  [[nodiscard]] std::optional<std::uint64_t> size() const {
    return (flags & kUnsized) != 0 ? std::nullopt : std::optional(bytes);
  }
  bool operator==(const Shape& other) const { return std::memcmp(this, &other, sizeof *this) == 0; }
};
static_assert(std::has_unique_object_representations_v<Shape>, "shapes are compared as bytes");

// Calls FIELD(member, ProtoName) for each field, so that the writer and the reader share one list.
// clang-format off
#define GPUPROF_SHAPE_FIELDS(FIELD) \
  FIELD(name, Name) FIELD(domain, Domain) FIELD(demangled, Demangled) \
  FIELD(short_name, ShortName) FIELD(type, Type) FIELD(flags, Flags) FIELD(thread, Thread) \
  FIELD(device, Device) FIELD(context, Context) FIELD(green_context, GreenContext) \
  FIELD(stream, Stream) FIELD(grid_x, GridX) FIELD(grid_y, GridY) FIELD(grid_z, GridZ) \
  FIELD(block_x, BlockX) FIELD(block_y, BlockY) FIELD(block_z, BlockZ) \
  FIELD(registers, Registers) FIELD(static_shared_bytes, StaticSharedBytes) \
  FIELD(dynamic_shared_bytes, DynamicSharedBytes) FIELD(local_bytes, LocalBytes) \
  FIELD(source_memory, SourceMemory) FIELD(target_memory, TargetMemory) \
  FIELD(source_device, SourceDevice) FIELD(target_device, TargetDevice) FIELD(result, Result) \
  FIELD(bytes, Bytes) FIELD(graph_node, GraphNode) FIELD(copies, Copies) \
  FIELD(resident_blocks, ResidentBlocks)
// clang-format on

struct ShapeHash {
  std::size_t operator()(const Shape& shape) const {
    std::array<std::uint64_t, sizeof(Shape) / 8> words;
    std::memcpy(words.data(), &shape, sizeof shape);
    // Independent products, so that the CPU overlaps them.
    std::uint64_t hash = 0;
    std::uint64_t factor = 0x9E3779B97F4A7C15;
    for (const std::uint64_t word : words) {
      hash += (word ^ word >> 29) * factor;
      factor += 0xD1B54A32D192ED02;
    }
    return hash ^ hash >> 32;
  }
};

struct Row {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::uint64_t id = 0;
  std::uint64_t address = 0;
  std::uint64_t value = 0;
};

}  // namespace gpuprof::impl
