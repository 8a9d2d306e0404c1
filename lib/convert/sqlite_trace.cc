#include "lib/convert/sqlite_trace.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/analyze/model.h"
#include "lib/convert/nsys_schema.h"
#include "lib/format/frame_reader.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kPieceBytes = 1 << 20;
constexpr std::size_t kMaxSymbols = 1 << 14;
constexpr char kTriggerPrefix[] = "GPUPROF_CHANGED_";

// The description that holds for each stream.
class Descriptions final : public PacketHandler {
 public:
  struct Entry {
    std::uint64_t sequence = 0;
    ProcessInfo info;
  };

  Status OnProcess(PacketId id, ProcessInfo process, std::size_t) override {
    Entry& entry = by_stream[id.stream];
    if (id.sequence >= entry.sequence) entry = {id.sequence, std::move(process)};
    return {};
  }
  Status OnWindow(PacketId, WindowInfo, std::size_t) override { return {}; }
  Status OnChunk(PacketId, const DecodedChunk&) override { return {}; }
  void OnDamage(const Segment&, std::uint64_t) override {}

  std::map<std::uint64_t, Entry> by_stream;
};

// The faulting instructions whose source lines were found on this machine.
std::vector<SymbolInfo> ResolveFaults(const Model& model, const Process& process) {
  std::set<std::uint64_t> addresses;
  for (const MemoryEvent& event : process.um) {
    if (model.ShapeOf(event).type == kUmCpuFault) addresses.insert(event.value);
  }
  for (const SymbolInfo& known : process.info.symbols) addresses.erase(known.address);
  std::vector<SymbolInfo> symbols;
  for (const std::uint64_t address : addresses) {
    if (symbols.size() == kMaxSymbols) break;  // the reader resolves the rest, if it can
    const CodeLocation location = model.Locate(process, address);
    if (location.problem.empty())
      symbols.push_back({address, location.function, location.file, location.line});
  }
  return symbols;
}

// Descriptions that supersede the trace's own and add those symbols. With them the export names the
// same source lines as its tables, even where the program is not at hand.
Result<std::vector<Segment>> DescriptionsWithSymbols(const Trace& trace) {
  const std::shared_ptr<const Model> model = ModelOf(trace);
  std::map<std::pair<std::string, std::uint32_t>, std::vector<SymbolInfo>> by_host_and_pid;
  for (const Process& process : model->processes) {
    std::vector<SymbolInfo> symbols = ResolveFaults(*model, process);
    if (!symbols.empty()) by_host_and_pid[{process.info.host, process.info.pid}] = symbols;
  }
  std::vector<Segment> segments;
  if (by_host_and_pid.empty()) return segments;

  Descriptions descriptions;
  const auto no_progress = [](std::uint64_t, std::uint64_t) {};
  const Status read = ReadFrames(Storage::Of(trace)->segments(), descriptions, no_progress);
  if (!read.ok()) return read;
  constexpr std::uint64_t kPastAnyRecording = std::uint64_t{1} << 62;
  FrameWriter frames;
  for (auto& [stream, entry] : descriptions.by_stream) {
    const auto found = by_host_and_pid.find({entry.info.host, entry.info.pid});
    if (found == by_host_and_pid.end()) continue;
    entry.info.symbols.insert(entry.info.symbols.end(), found->second.begin(), found->second.end());
    const PacketId id{stream, std::max(entry.sequence + 1, kPastAnyRecording)};
    segments.push_back(Segment::InMemory(frames.Write(id, entry.info)));
  }
  return segments;
}

std::string TriggerName(const std::string& table, const char* change) {
  return absl::StrCat(kTriggerPrefix, table, "_", change);
}

// Returns how many there are. A dropped table takes its triggers along, which the count shows.
std::int64_t AddTriggers(Database& database) {
  std::int64_t count = 0;
  for (const std::string& table : database.NamesOf("table")) {
    for (const char* change : {"INSERT", "UPDATE", "DELETE"}) {
      database.Execute(absl::StrCat("CREATE TRIGGER ", TriggerName(table, change), " AFTER ",
                                    change, " ON ", table, " BEGIN DELETE FROM ", nsys::kTrace,
                                    "; END"));
      ++count;
    }
  }
  return count;
}

std::int64_t CountTriggers(Database& database) {
  const std::vector<std::string> names = database.NamesOf("trigger");
  return std::count_if(names.begin(), names.end(),
                       [](const std::string& name) { return name.rfind(kTriggerPrefix, 0) == 0; });
}

}  // namespace

Status EmbedTrace(const Trace& trace, const AtomicFile& file) {
  const Storage* storage = Storage::Of(trace);
  if (storage == nullptr) return {};
  const Result<std::vector<Segment>> descriptions = DescriptionsWithSymbols(trace);
  if (!descriptions.ok()) return descriptions.status();
  std::vector<Segment> segments = storage->segments();
  segments.insert(segments.end(), descriptions->begin(), descriptions->end());

  Database database(file.temporary_path(), file.path(), true);
  database.Execute("BEGIN");
  const std::int64_t triggers = AddTriggers(database);
  sqlite3_stmt* table =
      database.Create(nsys::kTrace, "origin TEXT, position INTEGER, triggers INTEGER, bytes BLOB");
  std::string buffer;
  for (const Segment& segment : segments) {
    for (std::uint64_t at = 0; at < segment.size; at += kPieceBytes) {
      const Result<std::string_view> piece = segment.Read(at, kPieceBytes, buffer);
      if (!piece.ok()) return piece.status();
      database.Insert(
          table, {segment.origin, static_cast<std::int64_t>(at), triggers, Database::Blob{*piece}});
    }
  }
  database.Execute("COMMIT");
  return database.status();
}

std::vector<Segment> EmbeddedTrace(Database& database) {
  const std::int64_t triggers = CountTriggers(database);
  bool unchanged = true;
  std::vector<std::pair<std::string, std::string>> files;  // each one's origin and bytes
  database.ForEach(nsys::kTrace, {"position", "triggers", "bytes"}, [&](const Database::Row& row) {
    if (row.Number("triggers") != triggers) unchanged = false;
    if (files.empty() || row.Number("position") == 0) files.emplace_back(row.Text("origin"), "");
    files.back().second += row.Text("bytes");
  });
  std::vector<Segment> segments;
  if (!unchanged) return segments;
  segments.reserve(files.size());
  for (auto& [origin, bytes] : files) {
    segments.push_back(
        Segment::InMemory(std::make_shared<const std::string>(std::move(bytes)), origin));
  }
  return segments;
}

}  // namespace gpuprof::impl
