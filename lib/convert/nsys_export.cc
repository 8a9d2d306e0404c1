#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/analyze/assessment.h"
#include "lib/analyze/shape_names.h"
#include "lib/convert/exporters.h"
#include "lib/convert/nsys_schema.h"
#include "lib/convert/sqlite.h"

namespace gpuprof::impl {
namespace {

using Value = Database::Value;
using Values = std::vector<Value>;

constexpr char kWork[] =
    "start end deviceId contextId greenContextId streamId correlationId globalPid graphNodeId ";

Value Wide(std::uint64_t number) { return static_cast<std::int64_t>(number); }
Value NullIfZero(std::uint64_t number) { return number == 0 ? Value() : Wide(number); }

nsys::NvtxEvent EventTypeOf(const Shape& range) {
  if (range.type == kMark) return nsys::kMark;
  return range.type == kStartEnd ? nsys::kStartEnd : nsys::kPushPop;
}

class SqliteWriter {
 public:
  SqliteWriter(const Selection& selection, const AtomicFile& file)
      : selection_(selection),
        model_(selection.model()),
        database_(file.temporary_path(), file.path(), true) {}

  Status Run() {
    database_.Execute("BEGIN");
    CreateTables();
    WriteConstants();
    const std::vector<std::uint32_t> pids = DistinctPids(model_);
    for (std::size_t i = 0; i < pids.size(); ++i) {
      process_ = &model_.processes[i];
      pid_ = std::int64_t{pids[i]} << nsys::kIdBits;
      WriteProcess();
      WriteWork();
      WriteMemory();
      WriteRanges();
    }
    database_.Execute("COMMIT");
    return database_.status();
  }

 private:
  // Columns are integers unless they end in $. As in nsys, a source that was not traced has no
  // table.
  void Create(const char* table, const std::string& names, Sources sources = 0) {
    if (sources != 0 && !Assess(model_, sources).known()) return;
    std::string columns;
    for (const auto name : absl::StrSplit(names, ' ')) {
      if (!columns.empty()) columns += ", ";
      if (name.back() == '$') {
        absl::StrAppend(&columns, name.substr(0, name.size() - 1), " TEXT");
      } else {
        absl::StrAppend(&columns, name, name == "id" ? " INTEGER PRIMARY KEY" : " INTEGER");
      }
    }
    tables_[table] = database_.Create(table, columns);
  }
  void Insert(std::string_view table, Values values, const Values& more = {}) {
    values.insert(values.end(), more.begin(), more.end());
    database_.Insert(tables_[table], values);
  }

  void CreateTables() {
    Create("StringIds", "id value$");
    Create("META_DATA_EXPORT", "name$ value$");
    Create("TARGET_INFO_SESSION_START_TIME", "utcEpochNs");
    Create("TARGET_INFO_GPU",
           "id name$ totalMemory smCount computeMajor computeMinor maxWarpsPerSm maxBlocksPerSm "
           "maxRegistersPerSm maxShmemPerSm");
    Create("PROCESSES", "globalPid pid name$");
    Create("ThreadNames", "nameId priority globalTid");
    for (const char* table :
         {"ENUM_CUDA_MEMCPY_OPER", "ENUM_CUDA_MEM_KIND", "ENUM_CUDA_UNIF_MEM_MIGRATION",
          "ENUM_CUDA_UNIF_MEM_ACCESS_TYPE", "ENUM_CUPTI_SYNC_TYPE"})
      Create(table, "id label$");
    Create(nsys::kCoverage, "source$ state$ lost reason$ remedy$");
    Create(nsys::kKernels,
           absl::StrCat(
               kWork,
               "demangledName shortName mangledName registersPerThread gridX gridY gridZ blockX "
               "blockY blockZ staticSharedMemory dynamicSharedMemory localMemoryPerThread"),
           Bit(Source::kKernels));
    Create(nsys::kCopies,
           absl::StrCat(kWork,
                        "bytes copyKind srcKind dstKind srcDeviceId dstDeviceId migrationCause "
                        "virtualAddress copyCount"),
           Bit(Source::kCopies) | kMigrations);
    Create(nsys::kMemsets, absl::StrCat(kWork, "value bytes memKind"), Bit(Source::kMemsets));
    Create(nsys::kSyncs, absl::StrCat(kWork, "syncType"), Bit(Source::kSyncs));
    Create(nsys::kCalls, "start end eventClass globalTid correlationId nameId returnValue",
           Bit(Source::kApiCalls));
    Create(nsys::kOsCalls, "start end eventClass globalTid nameId", Bit(Source::kOsCalls));
    Create(nsys::kAllocations,
           "start globalPid deviceId address bytes memKind memoryOperationType correlationId "
           "streamId contextId",
           Bit(Source::kAllocations));
    Create(nsys::kCpuFaults,
           "start globalPid address originalFaultPc CpuInstruction sourceFile sourceLine",
           Bit(Source::kUmCpuFaults));
    Create(nsys::kGpuFaults,
           "start end globalPid deviceId address numberOfPageFaults faultAccessType",
           Bit(Source::kUmGpuFaults));
    Create(nsys::kOtherUm, "start end globalPid deviceId address bytes counter flags name$ cause$",
           kUmSources & ~kMigrations & ~kUmFaults);
    Create(nsys::kLabels, "start globalPid address bytes label$");
    Create(nsys::kNvtx,
           "start end eventType text$ textId globalTid endGlobalTid domainId int64Value rangeId "
           "category color gpuprofId gpuprofParentId",
           kRangeSources);
  }

  void WriteConstants() {
    const auto labels = [&](const char* table, std::initializer_list<const char*> words) {
      std::int64_t id = 0;
      for (const char* word : words) Insert(table, {id++, word});
    };
    for (std::uint32_t kind = 0; kind < kNsysCopyKinds; ++kind)
      Insert("ENUM_CUDA_MEMCPY_OPER", {kind, CopyKindLabel(kind)});
    for (std::uint32_t kind = 0; kind < nsys::kMemoryKinds; ++kind)
      Insert("ENUM_CUDA_MEM_KIND", {kind, MemoryKindLabel(nsys::FromMemoryKind(kind))});
    // The misspelling is nsys's, and queries depend on it.
    labels("ENUM_CUDA_UNIF_MEM_MIGRATION", {"Unknown", "User prefetch", "Page fault",
                                            "Speculative prefecth", "Eviction", "Access counters"});
    labels("ENUM_CUDA_UNIF_MEM_ACCESS_TYPE", {"Unknown", "Read", "Write", "Atomic", "Prefetch"});
    labels("ENUM_CUPTI_SYNC_TYPE",
           {"Unknown", "Event sync", "Stream wait sync", "Stream sync", "Context sync"});
    Insert("META_DATA_EXPORT", {"EXPORT_PRODUCT_NAME", ProducerName()});
    Insert("META_DATA_EXPORT", {nsys::kTraceKey, selection_.filtered() ? "false" : "true"});
    Insert("TARGET_INFO_SESSION_START_TIME", {model_.origin_ns});
    for (const SourceCoverage& source : ExportedCoverage(selection_)) {
      Insert(nsys::kCoverage,
             {KeyOf(source.source), NameOf(source.state),
              source.lost ? Wide(*source.lost) : Value(), source.reason, source.remedy});
    }
  }

  Value String(const std::string& text) {
    const auto [entry, added] =
        strings_.try_emplace(text, static_cast<std::int64_t>(strings_.size()));
    if (added) Insert("StringIds", {entry->second, text});
    return entry->second;
  }
  [[nodiscard]] Value Start(const Event& event) const {
    return event.start == 0 ? Value() : event.start - model_.origin_ns;
  }
  [[nodiscard]] Value End(const Event& event) const {
    return event.timed() ? event.end - model_.origin_ns : Value();
  }
  [[nodiscard]] Value Thread(std::uint32_t thread) const { return pid_ | (thread & nsys::kIdMask); }
  [[nodiscard]] Values Work(const Event& event) const {
    const Shape& s = model_.ShapeOf(event);
    return {Start(event),
            End(event),
            s.device,
            s.context,
            NullIfZero(s.green_context),
            s.stream,
            event.correlation,
            pid_,
            NullIfZero(s.graph_node)};
  }

  void WriteProcess() {
    const ProcessInfo& info = process_->info;
    Insert("PROCESSES",
           {pid_, info.pid,
            info.rank ? absl::StrCat(info.program, " (rank ", *info.rank, ")") : info.program});
    for (const ThreadInfo& thread : info.threads)
      Insert("ThreadNames", {String(thread.name), Value(), Thread(thread.id)});
    for (const DeviceInfo& d : info.devices) {
      if (!devices_.insert(d.id).second) continue;
      Insert("TARGET_INFO_GPU", {d.id, d.name, Wide(d.memory_bytes), d.multiprocessors,
                                 d.compute_major, d.compute_minor, d.warps_per_sm, d.blocks_per_sm,
                                 d.registers_per_sm, d.shared_bytes_per_sm});
    }
  }

  void WriteWork() {
    selection_.ForEachWork(*process_, [&](Kind kind, const Event& event) {
      const Shape& s = model_.ShapeOf(event);
      if (kind == Kind::kMemset)
        return Insert(
            nsys::kMemsets, Work(event),
            {s.result, s.size() ? Wide(s.bytes) : Value(), nsys::ToMemoryKind(s.target_memory)});
      if (kind == Kind::kCopy) {
        const bool peers = DirectionOf(kind, s) == Direction::kPeerToPeer;
        return Insert(nsys::kCopies, Work(event),
                      {s.size() ? Wide(s.bytes) : Value(),
                       NsysCopyKind(kind, s),
                       nsys::ToMemoryKind(s.source_memory),
                       nsys::ToMemoryKind(s.target_memory),
                       peers ? s.source_device : Value(),
                       peers ? s.target_device : Value(),
                       {},
                       {},
                       NullIfZero(s.copies)});
      }
      const KernelName& name = model_.KernelOf(event);
      Insert(nsys::kKernels, Work(event),
             {String(name.full), String(name.base), String(model_.NameOf(event)), s.registers,
              s.grid_x, s.grid_y, s.grid_z, s.block_x, s.block_y, s.block_z, s.static_shared_bytes,
              s.dynamic_shared_bytes, s.local_bytes});
    });
    selection_.ForEach(*process_, Kind::kSync, [&](const Event& sync) {
      Insert(nsys::kSyncs, Work(sync), {model_.ShapeOf(sync).type});
    });
    selection_.ForEach(*process_, Kind::kCall, [&](const Event& call) {
      const Shape& s = model_.ShapeOf(call);
      Insert(nsys::kCalls, {Start(call), End(call), s.type, Thread(s.thread), call.correlation,
                            String(model_.NameOf(call)), s.result});
    });
    selection_.ForEach(*process_, Kind::kOsCall, [&](const Event& call) {
      Insert(nsys::kOsCalls, {Start(call), End(call), nsys::kOsClass,
                              Thread(model_.ShapeOf(call).thread), String(model_.NameOf(call))});
    });
  }

  void WriteMemory() {
    selection_.ForEach<MemoryEvent>(*process_, Kind::kAllocation, [&](const MemoryEvent& e) {
      const Shape& s = model_.ShapeOf(e);
      Insert(nsys::kAllocations, {Start(e), pid_, s.device, Wide(e.address), e.amount(),
                                  nsys::ToMemoryKind(s.target_memory), s.type == kAllocate ? 0 : 1,
                                  e.correlation, NullIfZero(s.stream), NullIfZero(s.context)});
    });
    for (const MemoryEvent& label : process_->labels)
      Insert(nsys::kLabels,
             {Start(label), pid_, Wide(label.address), label.amount(), model_.NameOf(label)});
    std::map<std::uint64_t, Values> locations;
    selection_.ForEach<MemoryEvent>(*process_, Kind::kUm, [&](const MemoryEvent& e) {
      const Shape& s = model_.ShapeOf(e);
      if (IsMigration(s.type)) {
        const bool peers = s.type == kUmBetweenDevices;
        Insert(nsys::kCopies, Work(e),
               {e.amount(), NsysCopyKind(Kind::kUm, s), nsys::ToMemoryKind(0),
                nsys::ToMemoryKind(0), peers ? s.source_device : Value(),
                peers ? s.target_device : Value(), s.flags, Wide(e.address), Value()});
      } else if (s.type == kUmGpuFault) {
        Insert(nsys::kGpuFaults,
               {Start(e), End(e), pid_, s.device, Wide(e.address), e.amount(), s.flags});
      } else if (s.type == kUmCpuFault) {
        Values& where = locations[e.value];
        if (where.empty()) {
          const CodeLocation location = model_.Locate(*process_, e.value);
          where = {String(location.function), String(location.file), location.line};
        }
        Insert(nsys::kCpuFaults, {Start(e), pid_, Wide(e.address), Wide(e.value)}, where);
      } else {
        Insert(nsys::kOtherUm, {Start(e), End(e), pid_, s.device, Wide(e.address),
                                HasBytes(s.type) ? e.amount() : Value(), s.type, s.flags,
                                UmTypeKey(s.type), UmCauseKey(s)});
      }
    });
  }

  void WriteRanges() {
    std::set<std::uint32_t> domains;
    selection_.ForEach<RangeEvent>(*process_, Kind::kRange, [&](const RangeEvent& range) {
      const Shape& s = model_.ShapeOf(range);
      const Value null;
      if (s.domain != 0 && domains.insert(s.domain).second) {
        Insert(nsys::kNvtx,
               {Start(range), null, nsys::kDomain, model_.names[s.domain], null, Thread(s.thread),
                null, s.domain},
               Values(6));
      }
      const Value end = s.type == kMark ? null : End(range);
      const Value end_thread = (s.flags & kRangeCrossThread) != 0 ? Thread(0) : null;
      const Value number = (s.flags & kRangeNumbered) != 0 ? range.number : null;
      Insert(nsys::kNvtx, {Start(range), end, EventTypeOf(s), model_.NameOf(range), null,
                           Thread(s.thread), end_thread, s.domain, number, null, null, null,
                           Wide(range.id), NullIfZero(range.parent_id)});
    });
  }

  const Selection& selection_;
  const Model& model_;
  Database database_;
  std::map<std::string_view, sqlite3_stmt*> tables_;
  absl::flat_hash_map<std::string, std::int64_t> strings_;
  std::set<std::uint32_t> devices_;
  const Process* process_ = nullptr;
  std::int64_t pid_ = 0;
};

}  // namespace

Status ExportNsys(const Selection& selection, AtomicFile& file) {
  return SqliteWriter(selection, file).Run();
}

}  // namespace gpuprof::impl
