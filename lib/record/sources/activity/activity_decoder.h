// From CUPTI's activity records to rows.
//
// No field has moved since CUPTI 12.1, so this reads each record as its 12.1 layout and lets the
// loaded library step from one to the next.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "lib/format/chunk_builder.h"
#include "lib/format/range_table.h"
#include "lib/record/cupti/library.h"
#include "lib/record/sources/settings.h"

namespace gpuprof::impl {

struct CallName {
  std::string name;
  bool chatter = false;  // one of kMutedCalls
};
// By CallType, then by callback id. Ids are renamed between versions, so the library is asked.
using CallNames = std::array<std::vector<CallName>, 2>;
CallNames ReadCallNames(const CuptiLibrary& cupti);

// What the records have shown of the process.
struct Observations {
  std::int64_t latest_gpu_end_ns = 0;
  bool graphs = false;
  std::set<std::uint32_t> threads;  // that made CUDA calls
};

// Not thread-safe.
class Decoder {
 public:
  // Calls made by `own_thread` are gpuprof's, and are left out.
  Decoder(const CuptiLibrary& cupti, const CallNames& calls, std::uint32_t own_thread,
          ChunkBuilder& chunks)
      : cupti_(cupti), calls_(calls), own_thread_(own_thread), chunks_(chunks), markers_(chunks) {}

  void Configure(const TraceSettings& settings);
  // Returns what it left out or could not read.
  std::vector<Gap> Decode(std::uint8_t* buffer, std::size_t bytes);
  // For a buffer that no window wants: only notes whether graphs ran.
  void Skim(std::uint8_t* buffer, std::size_t bytes);
  void WriteOpenMarkers(std::int64_t now_ns) { markers_.WriteOpen(now_ns); }

  [[nodiscard]] const Observations& observations() const { return observations_; }
  std::vector<ThreadInfo> TakeThreadNames() { return std::move(thread_names_); }

 private:
  struct CachedName {
    const char* text = nullptr;
    std::uint64_t stamp = 0;
    std::uint32_t index = 0;
  };

  bool DecodeRecord(const CUpti_Activity& record);
  void Kernel(const CUpti_ActivityKernel9& kernel);
  void Call(const CUpti_ActivityAPI& call, CallType type);
  void Allocation(const CUpti_ActivityMemory3& memory);
  void UnifiedMemory(const CUpti_ActivityUnifiedMemoryCounter2& counter);
  void Marker(const CUpti_ActivityMarker2& marker);
  template <class Record>
  void Copy(const Record& copy, Shape shape);
  template <class Record>
  void GpuWork(Kind kind, const Record& record, Shape& shape);
  std::uint32_t NameIndex(const char* text);
  bool Wanted(const char* kernel);

  const CuptiLibrary& cupti_;
  const CallNames& calls_;
  std::uint32_t own_thread_;
  ChunkBuilder& chunks_;
  RangeTable markers_;
  TraceSettings settings_;
  // Every record of the kind sets the same fields, and clearing the rest each time is slow.
  Shape kernel_shape_, call_shape_;
  std::array<CachedName, 256> name_cache_;
  std::uint64_t buffers_ = 0;
  std::unordered_map<std::string, bool> wanted_;
  std::uint64_t filtered_ = 0;
  std::uint32_t previous_thread_ = 0;
  Observations observations_;
  std::vector<ThreadInfo> thread_names_;
};

}  // namespace gpuprof::impl
