// The trace format's vocabulary as plain C++. proto/gpuprof.proto documents each field.
#pragma once

#include <gpuprof/coverage.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/format/shape.h"
#include "lib/format/sources.h"

namespace gpuprof::impl {

inline constexpr std::uint32_t kFormatMajor = 1;
inline constexpr std::uint32_t kFormatMinor = 3;
// The marker field, tag included, and the tag of the packet that follows it.
inline constexpr std::string_view kFrameStart = "\x09GPUPROF\n\x12";
inline constexpr std::size_t kMaxPacketBytes = 16 << 20;
inline constexpr std::size_t kMaxNameBytes = 1 << 20;
inline constexpr std::size_t kMaxListedStreams = 4096;

// "gpuprof 1.0.0"
std::string ProducerName();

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

struct SampledInfo {
  std::int64_t unseen_before_ns = 0, unseen_after_ns = 0;
  std::int64_t attach_ns = 0, detach_ns = 0;
  bool stayed_attached = false;
};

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
  std::int64_t retained_from_ns = 0;
  std::uint64_t notes_from = 0;  // only on the way to and from a file: see shared_notes.h
  std::optional<SampledInfo> sampled;

  // A gap that repeats an earlier one adds to its count.
  void Add(const Gap& gap);
};

struct DeviceInfo {
  std::uint32_t id = 0;
  std::string name;
  std::uint32_t compute_major = 0, compute_minor = 0, multiprocessors = 0;
  std::uint64_t memory_bytes = 0;
  std::uint32_t warps_per_sm = 0, blocks_per_sm = 0, registers_per_sm = 0, shared_bytes_per_sm = 0;
  std::uint64_t memory_bytes_per_second = 0, clock_hz = 0;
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
  std::string name{};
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
