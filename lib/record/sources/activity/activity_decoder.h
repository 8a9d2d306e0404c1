// From CUPTI's activity records to rows.
//
// No field has moved since CUPTI 12.1, so this reads each record as its 12.1 layout and lets the
// loaded library step from one to the next.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "lib/format/chunk_builder.h"
#include "lib/format/range_table.h"
#include "lib/record/cupti/library.h"
#include "lib/record/sources/activity/kernel_identity.h"
#include "lib/record/sources/facts/cuda_facts.h"
#include "lib/record/sources/incident_watch.h"
#include "lib/record/sources/settings.h"

namespace gpuprof::impl {

// What a buffer held besides its rows.
struct BufferNews {
  struct Allocation {
    std::uint64_t address, bytes;
    std::int64_t time_ns;
  };

  std::vector<Gap> gaps;  // for what was left out, could not be read, or may have run unseen
  std::vector<ThreadInfo> thread_names;
  std::vector<Allocation> allocations;
  std::string failed_call;                      // the first
  std::vector<CallFailure> unsuccessful_calls;  // without those inside a runtime call
};

// Not thread-safe.
class ActivityDecoder {
 public:
  // Calls made by `own_thread` are gpuprof's, and are left out.
  ActivityDecoder(const CuptiLibrary& cupti, CudaFacts& facts, std::uint32_t own_thread,
                  ChunkBuilder& chunks)
      : cupti_(cupti), facts_(facts), own_thread_(own_thread), chunks_(chunks) {}

  void Configure(const Settings::Choice& choice);
  // In a dead context, work without times may never have run, so it is left out and counted.
  void DropUntimedWork(bool drop) { drop_untimed_ = drop; }
  std::uint64_t TakeUntimedKernels();

  BufferNews Decode(std::uint8_t* buffer, std::size_t bytes);
  void ShowMarkersTo(const IncidentWatch& incidents) { incidents.Follow(markers_); }
  void WriteOpenMarkers(std::int64_t now_ns) { markers_.WriteOpen(now_ns); }
  [[nodiscard]] std::int64_t latest_gpu_end_ns() const { return latest_gpu_end_ns_; }

 private:
  struct CachedName {
    const char* text = nullptr;
    std::uint64_t stamp = 0;
    std::uint32_t index = 0;
  };
  struct Tally {
    std::uint64_t unknown_kinds = 0, filtered = 0, filtered_in_graphs = 0, doubtful_names = 0;
    std::string device_launcher;
  };

  void DecodeRecord(const CUpti_Activity& record);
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
  void ReportTally();

  const CuptiLibrary& cupti_;
  CudaFacts& facts_;
  const std::uint32_t own_thread_;
  ChunkBuilder& chunks_;
  RangeTable markers_{chunks_};
  KernelIdentifier identifier_{facts_};
  Settings::Choice choice_;
  bool drop_untimed_ = false;
  std::uint64_t untimed_kernels_ = 0;
  std::int64_t latest_gpu_end_ns_ = 0;

  std::array<CachedName, 256> name_cache_;
  std::uint64_t buffers_ = 0;
  std::unordered_map<std::string, bool> wanted_;
  // Kept, since clearing one for each record would cost more than filling it.
  Shape kernel_shape_, call_shape_;

  // Of the buffer at hand.
  Tally tally_;
  BufferNews news_;
};

}  // namespace gpuprof::impl
