#include "lib/convert/nsys_import.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "lib/analyze/read_limit.h"
#include "lib/base/guard.h"
#include "lib/base/muted_calls.h"
#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/convert/nsys_coverage.h"
#include "lib/convert/nsys_processes.h"
#include "lib/convert/nsys_schema.h"
#include "lib/convert/sqlite_trace.h"
#include "lib/format/trace_builder.h"

namespace gpuprof::impl {
namespace {

using SqlRow = Database::Row;

// About what a process's builder holds from its first rows on.
constexpr std::size_t kBytesPerProcess = 64 << 10;
constexpr std::size_t kMaxListed = 1 << 16;

// From the payload of NCCL's range around a collective, which --include-json exports.
std::optional<std::int64_t> MessageSizeIn(std::string_view payload) {
  constexpr std::string_view kKey = "\"Message size [bytes]\":";
  const std::size_t key = payload.find(kKey);
  if (key == std::string_view::npos) return std::nullopt;
  payload.remove_prefix(key + kKey.size());
  return ParseCount(payload.substr(0, payload.find_first_of(",}")));
}

struct Imported {
  explicit Imported(int level) : builder(level) {}
  TraceBuilder builder;
  ProcessInfo info;
  std::set<std::uint64_t> symbols;
  std::map<std::int64_t, std::string> domains;
};

class Importer {
 public:
  Importer(Database& database, const std::string& path, int level)
      : path_(path), level_(level), database_(database), strings_(database) {}

  Result<std::vector<Segment>> Run() {
    database_.ForEach("TARGET_INFO_SESSION_START_TIME", {}, [&](const SqlRow& row) {
      const std::int64_t start = row.Number("utcEpochNs");
      if (start > 0 && start < 4 * kDefaultOrigin) origin_ = start;
    });
    ReadWork();
    ReadCalls();
    ReadSyncs();
    ReadOsCalls();
    ReadMemory();
    ReadNvtx();
    if (processes_.empty()) ProcessOf(0);
    NsysProcesses descriptions;
    for (auto& [id, process] : processes_) descriptions[id] = &process.info;
    DescribeNsysProcesses(database_, strings_, descriptions);

    WindowInfo window = NsysCoverage(database_, seen_);
    window.begin_ns = window.end_ns = origin_;
    window.keep_all = true;
    // nsys too leaves out frequent queries, and does not say which.
    for (const std::string_view call : kMutedCalls) {
      if (calls_seen_.count(call) == 0) window.muted_calls.emplace_back(call);
    }
    if (!database_.status().ok()) return database_.status();
    std::vector<Segment> segments;
    // Each goes at once, since its compressor may take megabytes.
    for (; !processes_.empty(); processes_.erase(processes_.begin())) {
      Imported& process = processes_.begin()->second;
      for (Segment& segment : process.builder.Finish(process.info, window))
        segments.push_back(std::move(segment));
    }
    return segments;
  }

 private:
  static constexpr std::int64_t kDefaultOrigin = 1000000000000000000;

  Imported& ProcessOf(std::int64_t global_id) {
    const std::int64_t key = global_id >> nsys::kIdBits;
    const auto [entry, added] = processes_.try_emplace(key, level_);
    if (added) allowance_.Charge(kBytesPerProcess);
    Imported& process = entry->second;
    process.info.pid = static_cast<std::uint32_t>(key & nsys::kIdMask);
    return process;
  }
  ChunkBuilder& ChunksOf(const SqlRow& row, const char* column = "globalPid") {
    return ProcessOf(row.Number(column)).builder.chunks();
  }

  std::int64_t Time(const SqlRow& row, const char* column) const {
    if (!row.Has(column)) return 0;
    // Unsigned, so that an absurd time wraps instead of overflowing.
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(row.Number(column)) +
                                     static_cast<std::uint64_t>(origin_));
  }
  Row RowOf(const SqlRow& row, const char* end = "end", const char* address = "",
            const char* value = "") const {
    Row out{Time(row, "start"), Time(row, end), row.Id("correlationId")};
    if (*address != '\0') out.address = static_cast<std::uint64_t>(row.Number(address));
    if (*value != '\0') out.value = static_cast<std::uint64_t>(row.Number(value));
    return out;
  }
  void Add(ChunkBuilder& chunks, Kind kind, const Shape& shape, const Row& row) {
    if (const std::optional<Source> source = SourceOf(kind, shape)) seen_ |= Bit(*source);
    chunks.Add(kind, shape, row);
  }

  static Shape Placement(const SqlRow& row) {
    Shape shape;
    shape.device = row.Id("deviceId");
    shape.context = row.Id("contextId");
    shape.green_context = row.Id("greenContextId");
    shape.stream = row.Id("streamId") == UINT32_MAX ? 0 : row.Id("streamId");
    shape.graph_node = static_cast<std::uint64_t>(row.Number("graphNodeId"));
    return shape;
  }
  static std::uint32_t MemoryKind(const SqlRow& row, const char* column) {
    return row.Has(column) ? nsys::FromMemoryKind(row.Id(column)) : 0;
  }

  static void SetSize(const SqlRow& row, Shape& shape) {
    shape.bytes = static_cast<std::uint64_t>(row.Number("bytes"));
    if (!row.Has("bytes")) shape.flags |= kUnsized;
  }

  void ReadWork() {
    database_.ForEach(nsys::kKernels, {"start", "end"}, [&](const SqlRow& row) {
      ChunkBuilder& chunks = ChunksOf(row);
      Shape shape = Placement(row);
      shape.demangled = chunks.Name(strings_.Of(row, "demangledName"));
      shape.short_name = chunks.Name(strings_.Of(row, "shortName"));
      shape.name = shape.demangled != 0 ? shape.demangled : shape.short_name;
      if (row.Has("mangledName")) shape.name = chunks.Name(strings_.Of(row, "mangledName"));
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
      Add(chunks, Kind::kKernel, shape, RowOf(row));
    });
    database_.ForEach(nsys::kCopies, {"start", "end", "bytes", "copyKind"}, [&](const SqlRow& row) {
      Shape shape = Placement(row);
      shape.type = row.Id("copyKind");
      shape.source_device = row.Id("srcDeviceId");
      shape.target_device = row.Id("dstDeviceId");
      if (const std::uint32_t migration = shape.type - nsys::kFirstMigrationKind; migration < 3) {
        shape.type = std::array{kUmToDevice, kUmToHost, kUmBetweenDevices}[migration];
        shape.flags = row.Id("migrationCause");
        return Add(ChunksOf(row), Kind::kUm, shape, RowOf(row, "end", "virtualAddress", "bytes"));
      }
      SetSize(row, shape);
      if (row.Id("copyCount") > 1) shape.copies = row.Id("copyCount");
      shape.source_memory = MemoryKind(row, "srcKind");
      shape.target_memory = MemoryKind(row, "dstKind");
      Add(ChunksOf(row), Kind::kCopy, shape, RowOf(row));
    });
    database_.ForEach(nsys::kMemsets, {"start", "end", "bytes"}, [&](const SqlRow& row) {
      Shape shape = Placement(row);
      shape.result = row.Id("value");
      SetSize(row, shape);
      shape.target_memory = MemoryKind(row, "memKind");
      Add(ChunksOf(row), Kind::kMemset, shape, RowOf(row));
    });
  }

  void AddCall(const SqlRow& row) {
    ChunkBuilder& chunks = ChunksOf(row, "globalTid");
    const std::string_view name = strings_.Of(row, "nameId");
    Shape shape;
    shape.type = row.Number("eventClass") == nsys::kDriverClass ? kDriverCall : kRuntimeCall;
    shape.thread = nsys::ThreadOf(row.Number("globalTid"));
    shape.name = chunks.Name(name);
    shape.result = row.Id("returnValue");
    calls_seen_.insert(PlainCallName(name));
    Add(chunks, Kind::kCall, shape, RowOf(row));
  }

  // With backtraces on, some versions list a call a second time, on its thread and under its id. A
  // row of that class counts only if it has no such twin.
  void ReadCalls() {
    const auto is_backtrace = [](const SqlRow& row) {
      return row.Number("eventClass") == nsys::kBacktraceClass;
    };
    const auto identity = [](const SqlRow& row) {
      return std::pair(row.Number("globalTid"), row.Number("correlationId"));
    };
    std::set<std::pair<std::int64_t, std::int64_t>> without_twin;
    database_.ForEach(nsys::kCalls, {"start", "end", "nameId"}, [&](const SqlRow& row) {
      if (is_backtrace(row)) {
        without_twin.insert(identity(row));
      } else {
        AddCall(row);
      }
    });
    if (without_twin.empty()) return;
    database_.ForEach(nsys::kCalls, {}, [&](const SqlRow& row) {
      if (!is_backtrace(row)) without_twin.erase(identity(row));
    });
    database_.ForEach(nsys::kCalls, {}, [&](const SqlRow& row) {
      if (is_backtrace(row) && without_twin.count(identity(row)) > 0) AddCall(row);
    });
  }

  void ReadSyncs() {
    database_.ForEach(nsys::kSyncs, {"start", "end"}, [&](const SqlRow& row) {
      Shape shape = Placement(row);
      shape.type = row.Id("syncType");
      Add(ChunksOf(row), Kind::kSync, shape, RowOf(row));
    });
  }

  void ReadOsCalls() {
    database_.ForEach(nsys::kOsCalls, {"start", "end", "nameId"}, [&](const SqlRow& row) {
      if (row.Number("eventClass") != nsys::kOsClass) return;
      ChunkBuilder& chunks = ChunksOf(row, "globalTid");
      Shape shape;
      shape.name = chunks.Name(strings_.Of(row, "nameId"));
      shape.thread = nsys::ThreadOf(row.Number("globalTid"));
      Add(chunks, Kind::kOsCall, shape, {Time(row, "start"), Time(row, "end")});
    });
  }

  void ReadMemory() {
    database_.ForEach(nsys::kAllocations, {"start", "address", "bytes"}, [&](const SqlRow& row) {
      Shape shape = Placement(row);
      shape.type = row.Number("memoryOperationType") == 0 ? kAllocate : kRelease;
      shape.target_memory = MemoryKind(row, "memKind");
      Add(ChunksOf(row), Kind::kAllocation, shape, RowOf(row, "start", "address", "bytes"));
    });
    database_.ForEach(nsys::kCpuFaults, {"start", "address"}, [&](const SqlRow& row) {
      Imported& process = ProcessOf(row.Number("globalPid"));
      Shape shape;
      shape.type = kUmCpuFault;
      const Row fault = RowOf(row, "start", "address",
                              row.Has("originalFaultPc") ? "originalFaultPc" : "CpuInstruction");
      if (process.symbols.size() < kMaxListed && process.symbols.insert(fault.value).second) {
        process.info.symbols.push_back(
            {fault.value, std::string(strings_.Of(row, "CpuInstruction").substr(0, 4096)),
             std::string(strings_.Of(row, "sourceFile").substr(0, 4096)), row.Id("sourceLine")});
      }
      Add(process.builder.chunks(), Kind::kUm, shape, fault);
    });
    database_.ForEach(
        nsys::kGpuFaults, {"start", "address", "numberOfPageFaults"}, [&](const SqlRow& row) {
          Shape shape = Placement(row);
          shape.type = kUmGpuFault;
          shape.flags = row.Id("faultAccessType");
          Add(ChunksOf(row), Kind::kUm, shape, RowOf(row, "end", "address", "numberOfPageFaults"));
        });
    database_.ForEach(nsys::kOtherUm, {"start", "counter"}, [&](const SqlRow& row) {
      Shape shape = Placement(row);
      shape.type = row.Id("counter");
      shape.flags = row.Id("flags");
      Add(ChunksOf(row), Kind::kUm, shape, RowOf(row, "end", "address", "bytes"));
    });
    database_.ForEach(nsys::kLabels, {"start", "label"}, [&](const SqlRow& row) {
      Shape shape;
      shape.name = ChunksOf(row).Name(row.Text("label"));
      Add(ChunksOf(row), Kind::kLabel, shape, RowOf(row, "start", "address", "bytes"));
    });
  }

  void ReadNvtx() {
    const auto text = [&](const SqlRow& row) {
      return row.Has("textId") ? strings_.Of(row, "textId") : row.Text("text");
    };
    std::int64_t last = 0;
    database_.ForEach(nsys::kNvtx, {"start", "eventType"}, [&](const SqlRow& row) {
      last = std::max({last, Time(row, "start"), Time(row, "end")});
      if (row.Number("eventType") == nsys::kDomain)
        ProcessOf(row.Number("globalTid")).domains[row.Number("domainId")] =
            text(row).substr(0, 4096);
    });
    std::uint64_t id = 0;
    database_.ForEach(nsys::kNvtx, {}, [&](const SqlRow& row) {
      const std::int64_t type = row.Number("eventType");
      if (type != nsys::kPushPop && type != nsys::kStartEnd && type != nsys::kMark) return;
      Imported& process = ProcessOf(row.Number("globalTid"));
      Shape shape;
      shape.name = process.builder.chunks().Name(text(row));
      shape.domain = process.builder.chunks().Name(process.domains[row.Number("domainId")]);
      shape.type = type == nsys::kPushPop ? kPushPop : kStartEnd;
      if (type == nsys::kMark) shape.type = kMark;
      shape.thread = nsys::ThreadOf(row.Number("globalTid"));
      shape.flags = kRangeNvtx;
      Row range{Time(row, "start"), Time(row, type == nsys::kMark ? "start" : "end"), ++id};
      if (row.Has("gpuprofId")) range.id = static_cast<std::uint64_t>(row.Number("gpuprofId"));
      range.address = static_cast<std::uint64_t>(row.Number("gpuprofParentId"));
      if (range.end == 0) {
        range.end = last;
        shape.flags |= kRangeOpen;
      }
      if (row.Has("endGlobalTid") && row.Number("endGlobalTid") != row.Number("globalTid"))
        shape.flags |= kRangeCrossThread;
      for (const char* column : {"uint64Value", "int64Value", "uint32Value", "int32Value"}) {
        if (!row.Has(column)) continue;
        range.value = static_cast<std::uint64_t>(row.Number(column));
        shape.flags |= kRangeNumbered;
      }
      if (const std::optional<std::int64_t> bytes = MessageSizeIn(row.Text("jsonText"))) {
        range.value = static_cast<std::uint64_t>(*bytes);
        shape.flags |= kRangeNumbered;
      }
      Add(process.builder.chunks(), Kind::kRange, shape, range);
    });
  }

  const std::string& path_;
  int level_;
  Database& database_;
  const NsysStrings strings_;
  std::int64_t origin_ = kDefaultOrigin;
  std::map<std::int64_t, Imported> processes_;
  Allowance allowance_{"The processes of " + Quoted(path_), "Capture fewer at once"};
  Sources seen_ = 0;
  std::set<std::string_view> calls_seen_;
};

}  // namespace

Result<std::vector<Segment>> ImportNsys(const std::string& path, int level) {
  Database database(path, path, false);
  if (!database.HasTable("StringIds")) {
    database.Fail({StatusCode::kBadTrace,
                   Quoted(path) +
                       " is an SQLite database, but not an nsys export: it has no table StringIds.",
                   "Make one with `nsys export --type sqlite`."});
  }
  std::vector<Segment> embedded = EmbeddedTrace(database);
  if (!database.status().ok()) return database.status();
  if (!embedded.empty()) return embedded;
  return Guarded([&] { return Importer(database, path, level).Run(); });
}

}  // namespace gpuprof::impl
