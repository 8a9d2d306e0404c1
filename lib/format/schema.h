// The trace format's vocabulary as plain C++. proto/gpuprof.proto documents each field.
#pragma once

#include <gpuprof/coverage.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gpuprof::impl {

inline constexpr std::uint32_t kFormatMajor = 1;
inline constexpr std::uint32_t kFormatMinor = 1;
// The marker field, tag included, and the tag of the packet that follows it.
inline constexpr std::string_view kFrameStart = "\x09GPUPROF\n\x12";
inline constexpr std::size_t kMaxPacketBytes = 16 << 20;
inline constexpr std::size_t kMaxNameBytes = 1 << 20;

// "gpuprof 1.0.0"
std::string ProducerName();

enum class Kind {
  kKernel,
  kCopy,
  kMemset,
  kCall,
  kSync,
  kCapture,
  kAllocation,
  kUm,
  kLabel,
  kCallSite,
  kRange
};
inline constexpr std::size_t kKindCount = 11;
inline constexpr std::array<Kind, 3> kGpuKinds = {Kind::kKernel, Kind::kCopy, Kind::kMemset};

// Values of Shape::type and Shape::flags.
enum CallType : std::uint32_t { kRuntimeCall, kDriverCall };
enum CallFlag : std::uint32_t { kNoWorkDue = 1 };
enum WorkFlag : std::uint32_t { kUnsized = 1 };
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

// Sets of sources.
using Sources = std::uint64_t;
inline constexpr std::size_t kSourceCount = static_cast<std::size_t>(Source::kUmDeviceToDevice) + 1;
constexpr Sources Bit(Source source) { return Sources{1} << static_cast<int>(source); }
inline constexpr Sources kAllSources = (Sources{1} << kSourceCount) - 1;
inline constexpr Sources kGpuWork =
    Bit(Source::kKernels) | Bit(Source::kCopies) | Bit(Source::kMemsets);
inline constexpr Sources kUmSources = kAllSources & ~(Bit(Source::kUmHostToDevice) - 1);
inline constexpr Sources kMigrations =
    Bit(Source::kUmHostToDevice) | Bit(Source::kUmDeviceToHost) | Bit(Source::kUmDeviceToDevice);
inline constexpr Sources kUmFaults = Bit(Source::kUmCpuFaults) | Bit(Source::kUmGpuFaults);
inline constexpr Sources kRangeSources = Bit(Source::kRanges) | Bit(Source::kNvtx);
inline constexpr Sources kCallSources =
    Bit(Source::kApiCalls) | Bit(Source::kSyncs) | Bit(Source::kAttribution);
inline constexpr Sources kCuptiSources = kAllSources & ~kRangeSources;

// `type` is a UmType.
constexpr Source UmSource(std::uint32_t type) {
  return static_cast<Source>(static_cast<std::uint32_t>(Source::kUmHostToDevice) + type - 1);
}

// The source that a record counts toward; none for the kinds that only describe other records.
inline std::optional<Source> SourceOf(Kind kind, const Shape& shape) {
  switch (kind) {
    case Kind::kKernel:
      return Source::kKernels;
    case Kind::kCopy:
      return Source::kCopies;
    case Kind::kMemset:
      return Source::kMemsets;
    case Kind::kCall:
      return Source::kApiCalls;
    case Kind::kSync:
      return Source::kSyncs;
    case Kind::kAllocation:
      return Source::kAllocations;
    case Kind::kRange:
      return (shape.flags & kRangeNvtx) != 0 ? Source::kNvtx : Source::kRanges;
    case Kind::kUm:
      if (shape.type >= kUmToDevice && shape.type <= kUmBetweenDevices) return UmSource(shape.type);
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

struct Gap {
  enum class Effect { kMissing, kDetail, kUnsure };
  Sources sources = 0;
  CoverageState state = CoverageState::kPartial;
  std::string cause;
  std::string remedy{};
  std::uint64_t records = 0;
  Effect effect = Effect::kMissing;
};

inline Gap GapFrom(const Status& status, Sources sources, CoverageState state) {
  return {sources, state, status.cause(), status.remedy()};
}

struct WindowInfo {
  std::uint64_t id = 0;
  std::int64_t begin_ns = 0;
  std::int64_t end_ns = 0;
  bool closed = false;
  bool shared_begin = false;
  bool shared_end = false;
  bool keep_all = false;
  bool forced = false;
  Sources sources = 0;
  std::vector<Gap> gaps;
  std::vector<std::string> muted_calls;
  std::uint64_t first_chunk = 0;
  std::uint64_t last_chunk = 0;
  std::uint64_t rows = 0;
  std::int64_t wall_minus_clock_ns = 0;
  std::string kernel_filter;

  // A gap that repeats an earlier one adds to its count.
  void Add(const Gap& gap);
};

struct DeviceInfo {
  std::uint32_t id = 0;
  std::string name;
  std::uint32_t compute_major = 0, compute_minor = 0, multiprocessors = 0;
  std::uint64_t memory_bytes = 0;
  std::uint32_t warps_per_sm = 0, blocks_per_sm = 0, registers_per_sm = 0, shared_bytes_per_sm = 0;
};

struct ModuleInfo {
  std::string path;
  std::string build_id;
  std::uint64_t bias = 0, begin = 0, end = 0;
};

struct ThreadInfo {
  std::uint32_t id = 0;
  std::string name;
};

struct StreamInfo {
  std::uint32_t id = 0;
  std::optional<std::uint64_t> cuda_id;
  bool is_default = false;
};

struct SymbolInfo {
  std::uint64_t address = 0;
  std::string function;
  std::string file;
  std::uint32_t line = 0;
};

struct ProcessInfo {
  std::string producer, host, program, job;
  std::uint32_t pid = 0;
  std::optional<int> rank;
  std::uint32_t ranks = 0;
  std::string driver_version, driver_path, cupti_version, cupti_path;
  std::vector<DeviceInfo> devices;
  std::vector<ModuleInfo> modules;
  std::vector<ThreadInfo> threads;
  std::vector<SymbolInfo> symbols;
  std::vector<StreamInfo> streams;
};

}  // namespace gpuprof::impl
