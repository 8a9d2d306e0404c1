#include "lib/convert/nvprof_import.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/convert/callback_names.h"
#include "lib/convert/imported_process.h"

namespace gpuprof::impl {
namespace {

using NvprofRow = Database::Row;

std::string NvprofTable(const char* kind) { return std::string("CUPTI_ACTIVITY_KIND_") + kind; }

// CUPTI's union of ids holds a process and a thread, or a device, a context and a stream.
std::uint32_t ObjectIdPart(const NvprofRow& row, std::size_t index) {
  const std::string_view blob = row.Text("objectId");
  if (blob.size() < 4 * (index + 1)) return 0;
  std::uint32_t part = 0;
  for (std::size_t i = 4; i-- > 0;)
    part = part << 8 | static_cast<unsigned char>(blob[4 * index + i]);
  return part;
}

// The table StringTable.
class NvprofStrings {
 public:
  NvprofStrings(Database& database, const std::string& path, Allowance& memory)
      : database_(database), path_(path) {
    constexpr std::uint64_t kCopiesPerByte = 64;
    constexpr std::uint64_t kAlwaysCopiedBytes = 16 << 20;
    std::error_code error;
    const std::uint64_t size = std::filesystem::file_size(path, error);
    bytes_to_copy_ = kAlwaysCopiedBytes + (error ? 0 : kCopiesPerByte * size);
    database.ForEach("StringTable", {"_id_", "value"}, [&](const NvprofRow& row) {
      // The first stands for no string.
      if (row.Number("_id_") == 0) return;
      memory.Charge(2 * sizeof(Entry) + row.Text("value").size());
      by_id_[row.Number("_id_")].text = row.Text("value");
    });
  }

  [[nodiscard]] std::string Label(std::int64_t id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? "" : found->second.text.substr(0, kMaxImportedLabelBytes);
  }

  // Its index in the present chunk. Each chunk has its own copy, so rows that take turns among huge
  // strings could make work out of all proportion to the file.
  std::uint32_t NameIn(ChunkBuilder& chunks, std::int64_t id) {
    const auto found = by_id_.find(id);
    if (found == by_id_.end() || !database_.status().ok()) return 0;
    Entry& entry = found->second;
    if (entry.generation == chunks.generation()) return entry.index;
    if (entry.text.size() > bytes_to_copy_) {
      database_.Fail({StatusCode::kResourceExhausted,
                      Quoted(path_) + " repeats far longer names than any trace does.",
                      "Record it again."});
      return 0;
    }
    bytes_to_copy_ -= entry.text.size();
    entry.generation = chunks.generation();
    return entry.index = chunks.Name(entry.text);
  }

 private:
  struct Entry {
    std::string text;
    std::uint64_t generation = 0;
    std::uint32_t index = 0;
  };

  Database& database_;
  const std::string& path_;
  std::uint64_t bytes_to_copy_;
  absl::flat_hash_map<std::int64_t, Entry> by_id_;
};

class NvprofImporter {
 public:
  NvprofImporter(Database& database, const std::string& path, int level, Allowance& memory)
      : database_(database),
        memory_(memory),
        strings_(database, path, memory),
        process_(level, memory) {}

  Result<std::vector<Segment>> Run() {
    process_.info.producer = "nvprof";
    // Kernels that were made to run one at a time, and those that kernels launched, are apart.
    for (const char* kind : {"CONCURRENT_KERNEL", "KERNEL", "CDP_KERNEL"}) ReadKernels(kind);
    for (const char* kind : {"MEMCPY", "MEMCPY2"}) ReadCopies(kind);
    ReadMemsets();
    ReadCalls("RUNTIME", kRuntimeCall);
    ReadCalls("DRIVER", kDriverCall);
    ReadSyncs();
    ReadAllocations();
    ReadUnifiedMemory();
    ReadMarkers();
    ReadDevices();
    ReadNames();
    SetCoverage();
    if (!database_.status().ok()) return database_.status();
    return process_.Finish();
  }

 private:
  // Half of a range, whose other half has not been read yet.
  struct Marker {
    std::int64_t time_ns;
    std::uint32_t thread;
    std::int64_t name, domain;
    bool is_start;
  };

  Row RowOf(const NvprofRow& row) {
    // Work that the runtime launched has the id of the driver's call too.
    const std::uint32_t runtime_id = row.Id("runtimeCorrelationId");
    last_ns_ = std::max(last_ns_, row.Number("end"));
    return {row.Number("start"), row.Number("end"),
            runtime_id != 0 ? runtime_id : row.Id("correlationId")};
  }

  static Shape Placement(const NvprofRow& row) {
    Shape shape;
    shape.device = row.Id("deviceId");
    shape.context = row.Id("contextId");
    shape.stream = row.Id("streamId") == UINT32_MAX ? 0 : row.Id("streamId");
    shape.graph_node = static_cast<std::uint64_t>(row.Number("graphNodeId"));
    return shape;
  }

  static Shape SizedPlacement(const NvprofRow& row) {
    Shape shape = Placement(row);
    shape.bytes = static_cast<std::uint64_t>(row.Number("bytes"));
    if (!row.Has("bytes")) shape.flags |= kUnsized;
    return shape;
  }

  void ReadKernels(const char* kind) {
    database_.ForEach(NvprofTable(kind), {"name"}, [&](const NvprofRow& row) {
      Shape shape = Placement(row);
      for (const auto& [field, column] : {std::pair(&shape.registers, "registersPerThread"),
                                          {&shape.grid_x, "gridX"},
                                          {&shape.grid_y, "gridY"},
                                          {&shape.grid_z, "gridZ"},
                                          {&shape.block_x, "blockX"},
                                          {&shape.block_y, "blockY"},
                                          {&shape.block_z, "blockZ"},
                                          {&shape.static_shared_bytes, "staticSharedMemory"},
                                          {&shape.dynamic_shared_bytes, "dynamicSharedMemory"},
                                          {&shape.local_bytes, "localMemoryPerThread"}}) {
        *field = row.Id(column);
      }
      shape.name = strings_.NameIn(process_.chunks(), row.Number("name"));
      process_.Add(Kind::kKernel, shape, RowOf(row));
    });
  }

  void ReadCopies(const char* kind) {
    database_.ForEach(NvprofTable(kind), {}, [&](const NvprofRow& row) {
      Shape shape = SizedPlacement(row);
      shape.type = row.Id("copyKind");
      shape.source_memory = row.Id("srcKind");
      shape.target_memory = row.Id("dstKind");
      shape.source_device = row.Id("srcDeviceId");
      shape.target_device = row.Id("dstDeviceId");
      process_.Add(Kind::kCopy, shape, RowOf(row));
    });
  }

  void ReadMemsets() {
    database_.ForEach(NvprofTable("MEMSET"), {}, [&](const NvprofRow& row) {
      Shape shape = SizedPlacement(row);
      shape.result = row.Id("value");
      shape.target_memory = row.Id("memoryKind");
      process_.Add(Kind::kMemset, shape, RowOf(row));
    });
  }

  void ReadCalls(const char* kind, CallType type) {
    database_.ForEach(NvprofTable(kind), {"cbid", "returnValue"}, [&](const NvprofRow& row) {
      Shape shape;
      shape.type = type;
      shape.name = process_.chunks().Name(CallbackName(type, row.Id("cbid")));
      shape.thread = row.Id("threadId");
      shape.result = row.Id("returnValue");
      if (row.Has("processId")) process_.NotePid(row.Id("processId"));
      has_driver_calls_ = has_driver_calls_ || type == kDriverCall;
      process_.Add(Kind::kCall, shape, RowOf(row));
    });
  }

  void ReadSyncs() {
    database_.ForEach(NvprofTable("SYNCHRONIZATION"), {}, [&](const NvprofRow& row) {
      Shape shape = Placement(row);
      shape.type = row.Id("type");
      process_.Add(Kind::kSync, shape, RowOf(row));
    });
  }

  // A row is an allocation's whole life. One that was never freed has no end.
  void ReadAllocations() {
    database_.ForEach(
        NvprofTable("MEMORY"), {"address", "bytes", "start", "end"}, [&](const NvprofRow& row) {
          Shape shape = Placement(row);
          shape.target_memory = row.Id("memoryKind");
          const auto add = [&](AllocationType type, std::int64_t time) {
            shape.type = type;
            process_.Add(Kind::kAllocation, shape,
                         {time, time, 0, static_cast<std::uint64_t>(row.Number("address")),
                          static_cast<std::uint64_t>(row.Number("bytes"))});
          };
          add(kAllocate, row.Number("start"));
          if (row.Number("end") != 0) add(kRelease, row.Number("end"));
        });
  }

  void ReadUnifiedMemory() {
    const std::string table = NvprofTable("UNIFIED_MEMORY_COUNTER");
    database_.ForEach(table, {"counterKind", "value"}, [&](const NvprofRow& row) {
      // Before CUDA 7, a row is a running total.
      if (!row.Has("start") && row.Has("timestamp")) {
        has_um_totals_ = true;
        return;
      }
      Shape shape;
      shape.type = row.Id("counterKind");
      if (!SourceOfUmType(shape.type)) return;
      shape.flags = row.Id("flags");
      if (shape.type != kUmCpuFault) {
        shape.source_device = row.Id("srcId");
        shape.target_device = row.Id("dstId");
      }
      // The CPU and device 0 share the id 0, so only the counter's kind tells the direction.
      const bool outbound =
          shape.type == kUmToHost || shape.type == kUmGpuFault || shape.type == kUmThrottling;
      // Thrashing names its devices as bits.
      if (shape.type != kUmThrashing)
        shape.device = outbound ? shape.source_device : shape.target_device;

      Row counter = RowOf(row);
      const bool instant =
          shape.type == kUmCpuFault || shape.type == kUmThrashing || shape.type == kUmRemoteMap;
      if (instant) counter.end = counter.start;
      counter.address = static_cast<std::uint64_t>(row.Number("address"));
      if (shape.type != kUmThrottling)
        counter.value = static_cast<std::uint64_t>(row.Number("value"));
      process_.Add(Kind::kUm, shape, counter);
    });
  }

  // NVTX. A range's start and end are rows with one id, in either order.
  void ReadMarkers() {
    enum MarkerFlag { kInstant = 1, kStart = 2, kEnd = 4 };
    std::map<std::int64_t, Marker> unpaired;
    std::size_t most_unpaired = 0;
    database_.ForEach(
        NvprofTable("MARKER"), {"flags", "timestamp", "id", "name"}, [&](const NvprofRow& row) {
          const std::int64_t flags = row.Number("flags");
          const Marker marker{row.Number("timestamp"), ObjectIdPart(row, 1), row.Number("name"),
                              row.Number("domain"), (flags & kStart) != 0};
          last_ns_ = std::max(last_ns_, marker.time_ns);
          if ((flags & kInstant) != 0) return AddRange(marker, marker.time_ns, kMark, 0);
          if ((flags & (kStart | kEnd)) == 0) return;
          const auto [other, added] = unpaired.emplace(row.Number("id"), marker);
          if (unpaired.size() > most_unpaired) {
            ++most_unpaired;
            memory_.Charge(3 * sizeof marker);
          }
          if (added) return;
          if (other->second.is_start == marker.is_start) {
            ++lost_ranges_;
            other->second = marker;
            return;
          }
          AddPair(marker.is_start ? marker : other->second,
                  marker.is_start ? other->second : marker);
          unpaired.erase(other);
        });
    for (const auto& [id, marker] : unpaired) {
      if (marker.is_start) {
        AddRange(marker, last_ns_, kPushPop, kRangeOpen);
      } else {
        ++lost_ranges_;
      }
    }
  }

  // CUPTI does not say whether a range was pushed, but a pushed one ends on its own thread.
  void AddPair(const Marker& start, const Marker& end) {
    if (start.thread == end.thread) return AddRange(start, end.time_ns, kPushPop, 0);
    AddRange(start, end.time_ns, kStartEnd, kRangeCrossThread);
  }

  void AddRange(const Marker& start, std::int64_t end_ns, RangeType type, std::uint32_t flags) {
    Shape shape;
    shape.name = strings_.NameIn(process_.chunks(), start.name);
    shape.domain = strings_.NameIn(process_.chunks(), start.domain);
    shape.type = type;
    shape.flags = kRangeNvtx | flags;
    shape.thread = start.thread;
    process_.Add(Kind::kRange, shape, {start.time_ns, end_ns, ++ranges_});
  }

  void ReadDevices() {
    // CUPTI gives kB/s and kHz.
    constexpr std::uint64_t kKilo = 1000;
    database_.ForEach(NvprofTable("DEVICE"), {}, [&](const NvprofRow& row) {
      if (process_.info.devices.size() >= kMaxImportedEntries) return;
      const auto amount = [&](const char* column) {
        return static_cast<std::uint64_t>(row.Number(column));
      };
      process_.info.devices.push_back(
          {row.Id("id"), strings_.Label(row.Number("name")), row.Id("computeCapabilityMajor"),
           row.Id("computeCapabilityMinor"), row.Id("numMultiprocessors"),
           amount("globalMemorySize"), row.Id("maxWarpsPerMultiprocessor"),
           row.Id("maxBlocksPerMultiprocessor"), row.Id("maxRegistersPerMultiprocessor"),
           row.Id("maxSharedMemoryPerMultiprocessor"), kKilo * amount("globalMemoryBandwidth"),
           kKilo * amount("coreClockRate")});
    });
  }

  void ReadNames() {
    enum ObjectKind { kProcessObject = 1, kThreadObject = 2, kStreamObject = 5 };
    ProcessInfo& info = process_.info;
    std::map<std::uint32_t, StreamInfo> streams;
    database_.ForEach(NvprofTable("CONTEXT"), {}, [&](const NvprofRow& row) {
      if (row.Has("nullStreamId") && streams.size() < kMaxImportedEntries)
        streams[row.Id("nullStreamId")].is_default = true;
    });
    database_.ForEach(NvprofTable("NAME"), {}, [&](const NvprofRow& row) {
      const std::int64_t kind = row.Number("objectKind");
      const std::string name = strings_.Label(row.Number("name"));
      if (kind == kProcessObject) {
        info.program = FileName(name);
        info.pid = ObjectIdPart(row, 0);
      }
      if (kind == kThreadObject && info.threads.size() < kMaxImportedEntries)
        info.threads.push_back({ObjectIdPart(row, 1), name});
      if (kind == kStreamObject && streams.size() < kMaxImportedEntries)
        streams[ObjectIdPart(row, 2)].name = name;
    });
    for (auto& [id, stream] : streams) {
      stream.id = id;
      info.streams.push_back(stream);
    }
  }

  // nvprof makes every table, whatever it traces. So an empty one may be a true zero, but one that
  // is missing is not.
  Sources SourcesWithoutTable() {
    const auto lacks = [&](const char* kind) { return !database_.HasTable(NvprofTable(kind)); };
    Sources sources = 0;
    if (lacks("CONCURRENT_KERNEL")) sources |= Bit(Source::kKernels);
    if (lacks("MEMCPY")) sources |= Bit(Source::kCopies);
    if (lacks("MEMSET")) sources |= Bit(Source::kMemsets);
    return sources & ~process_.seen();
  }

  void SetCoverage() {
    constexpr char kNotTraced[] = "The nvprof file has no record of it.";
    WindowInfo& window = process_.window;
    window.sources = process_.traced() & ~SourcesWithoutTable();
    process_.LeaveOff((kGpuWork | kCallSources) & ~Bit(Source::kSyncs), kNotTraced,
                      "Record with nvprof's defaults, without --metrics or --events.");
    process_.LeaveOff(Bit(Source::kSyncs), kNotTraced,
                      "Look among the calls, or record with gpuprof.");
    process_.LeaveOff(Bit(Source::kAllocations), kNotTraced,
                      "Record with nvprof --track-memory-allocations on.");
    process_.LeaveOff(Bit(Source::kNvtx), kNotTraced, "");
    process_.LeaveOff(Bit(Source::kRanges), "Under nvprof, gpuprof's ranges are recorded as NVTX.",
                      "");
    if (has_um_totals_) {
      window.sources &= ~kUmSources;
      window.Add({kUmSources, CoverageState::kUnavailable,
                  "This nvprof kept running totals of Unified Memory, and no events.",
                  "Record with gpuprof."});
    } else {
      process_.LeaveOff(kUmSources, kNotTraced, "Record with gpuprof.");
    }
    // The runtime asks the driver about the devices as it starts, so a whole run has such calls.
    if ((window.sources & Bit(Source::kApiCalls)) != 0 && !has_driver_calls_) {
      window.Add({Bit(Source::kApiCalls), CoverageState::kPartial,
                  "The nvprof file has none of the driver's calls, which may not have been traced.",
                  "Record the whole run with nvprof --profile-api-trace all."});
    }
    if (lost_ranges_ > 0) {
      window.Add({Bit(Source::kNvtx), CoverageState::kPartial,
                  "The nvprof file holds only one half of some ranges.", "", lost_ranges_});
    }
  }

  Database& database_;
  Allowance& memory_;
  NvprofStrings strings_;
  ImportedProcess process_;
  std::int64_t last_ns_ = 0;
  std::uint64_t ranges_ = 0;
  std::uint64_t lost_ranges_ = 0;
  bool has_um_totals_ = false;
  bool has_driver_calls_ = false;
};

}  // namespace

bool IsNvprof(Database& database) {
  return database.HasTable("StringTable") && !database.HasTable("StringIds");
}

Result<std::vector<Segment>> ImportNvprof(Database& database, const std::string& path, int level,
                                          Allowance& memory) {
  return NvprofImporter(database, path, level, memory).Run();
}

}  // namespace gpuprof::impl
