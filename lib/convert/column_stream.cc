#include "lib/convert/column_stream.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/assemble.h"
#include "lib/analyze/range_paths.h"
#include "lib/analyze/slices.h"
#include "lib/analyze/visit.h"
#include "lib/base/text.h"
#include "lib/convert/column_batch.h"
#include "lib/convert/job_tables.h"
#include "lib/convert/record_fields.h"

namespace gpuprof::impl {
namespace {

constexpr char kRanksTable[] = "ranks";
constexpr char kCoverageTable[] = "coverage";
constexpr char kAllTables[] = "all";

using TableSchemas = std::map<std::string, std::vector<ColumnSpec>>;

template <class R, class Out>
void ListColumnsOfRecord(const R& record, const TextList* range_path, Out& out) {
  ListFields(record, out);
  out.Names("range_path", range_path);
}

template <class Row>
std::vector<ColumnSpec> ColumnsOfRow() {
  ColumnLister lister;
  ListFields(Row{}, lister);
  return lister.specs();
}

TableSchemas SchemasOfTables() {
  TableSchemas schemas = {{kRanksTable, ColumnsOfRow<RankRow>()},
                          {kCoverageTable, ColumnsOfRow<CoverageRow>()}};
  TypedVisitor visitor([&](RecordType type, const auto& record) {
    ColumnLister lister;
    ListColumnsOfRecord(record, nullptr, lister);
    schemas[RowOf(type).table] = lister.specs();
  });
  visitor.VisitOneOfEachType();
  return schemas;
}

const char* KeyOfColumnType(ColumnType type) {
  return std::array{"int", "bool", "real", "text", "xyz", "texts"}[static_cast<std::size_t>(type)];
}

const char* JsonOfBool(bool value) { return value ? "true" : "false"; }

std::string JsonOfRank(std::optional<int> rank) { return rank ? absl::StrCat(*rank) : "null"; }

// One table's rows, which it writes whenever a batch is full or their rank changes.
class TableStream {
 public:
  TableStream(const char* name, const TableSchemas& schemas, std::ostream& out)
      : name_(name), batch_(schemas.at(name)), out_(out) {}

  // list(batch) gives the row's fields.
  template <class F>
  void AddRow(std::optional<int> rank, F list) {
    if (rank != rank_) Flush();
    rank_ = rank;
    list(batch_);
    batch_.EndRow();
    if (batch_.Full()) Flush();
  }

  void Flush() {
    if (batch_.rows() == 0) return;
    const std::vector<std::string_view> buffers = batch_.Buffers();
    const auto size = [](std::string* text, std::string_view buffer) {
      absl::StrAppend(text, buffer.size());
    };
    out_ << R"({"table":")" << name_ << R"(","rank":)" << JsonOfRank(rank_) << R"(,"rows":)"
         << batch_.rows() << R"(,"buffers":[)" << absl::StrJoin(buffers, ",", size) << "]}\n";
    for (const std::string_view buffer : buffers)
      out_ << buffer << std::string((8 - buffer.size() % 8) % 8, '\0');
    batch_.Clear();
  }

 private:
  const char* name_;
  ColumnBatch batch_;
  std::optional<int> rank_;
  std::ostream& out_;
};

Assessment AssessTable(const Selection& selection, const RecordTypeRow& row) {
  const Model& model = selection.model();
  const Sources sources = row.sources == kRangeSources ? RangeSourcesOf(model) : row.sources;
  Assessment assessment = Assess(model, sources);
  if (assessment.known() && selection.filtered()) {
    assessment.state = CoverageState::kPartial;
    assessment.notes.emplace_back(kFilteredExport);
  }
  return assessment;
}

void WriteTableStates(const Selection& selection, const std::map<RecordType, Assessment>& states,
                      std::ostream& out) {
  const Model& model = selection.model();
  // Processes without a rank come first.
  const std::string first_rank =
      model.processes.empty() ? "null" : JsonOfRank(model.processes.front().info.rank);
  const auto quote = [](std::string* text, const std::string& note) { *text += JsonString(note); };
  const auto describe = [&](std::string* text, const auto& entry) {
    const auto& [type, assessment] = entry;
    absl::StrAppend(text, JsonString(RowOf(type).table), R"(:{"state":")", NameOf(assessment.state),
                    R"(","notes":[)", absl::StrJoin(assessment.notes, ",", quote), "]}");
  };
  out << R"({"origin_ns":)" << model.origin_ns << R"(,"first_rank":)" << first_rank
      << R"(,"rankless_coverage":)" << JsonOfBool(CoverageHasRowsOfWholeTrace(model))
      << R"(,"any_recording":)" << JsonOfBool(Assess(model, kAllSources).known()) << R"(,"gaps":)"
      << JsonString(GapsOfWholeTrace(model, kAllSources)) << R"(,"tables":{)"
      << absl::StrJoin(states, ",", describe) << "}}\n";
}

// A kind can fill two tables, as ranges and marks do. Only one kind's batches are held at a time.
void WriteRecordsOfKind(const Selection& selection, Kind kind, const std::set<RecordType>& types,
                        const TableSchemas& schemas, std::ostream& out) {
  std::array<std::optional<TableStream>, std::size(kRecordTypes)> streams;
  for (const RecordType type : types)
    streams[static_cast<std::size_t>(type)].emplace(RowOf(type).table, schemas, out);
  RangePaths paths(selection.model());
  RecordPlace place;
  TypedVisitor visitor([&](RecordType type, const auto& record) {
    std::optional<TableStream>& stream = streams[static_cast<std::size_t>(type)];
    if (!stream) return;
    stream->AddRow(record.rank, [&](ColumnBatch& batch) {
      ListColumnsOfRecord(record, paths.Of(place), batch);
    });
  });
  visitor.Visit(selection, place, kind);
  for (std::optional<TableStream>& stream : streams) {
    if (stream) stream->Flush();
  }
}

void WriteRanksTable(const Selection& selection, const TableSchemas& schemas, std::ostream& out) {
  TableStream stream(kRanksTable, schemas, out);
  ForEachRankRow(selection, [&](const RankRow& row) {
    stream.AddRow(std::nullopt, [&](ColumnBatch& batch) { ListFields(row, batch); });
  });
  stream.Flush();
}

void WriteCoverageTable(const Selection& selection, const TableSchemas& schemas,
                        std::ostream& out) {
  TableStream stream(kCoverageTable, schemas, out);
  ForEachCoverageRow(selection, [&](const CoverageRow& row) {
    stream.AddRow(row.owner.rank, [&](ColumnBatch& batch) { ListFields(row, batch); });
  });
  stream.Flush();
}

}  // namespace

Status CheckTableNames(const std::vector<std::string>& tables) {
  std::vector<std::string> names;
  for (const auto& [name, columns] : SchemasOfTables()) names.push_back(name);
  for (const std::string& table : tables) {
    if (table == kAllTables || std::count(names.begin(), names.end(), table) != 0) continue;
    return {StatusCode::kInvalidArgument, "There is no table " + Quoted(table) + ".",
            "Choose from " + absl::StrJoin(names, ", ") + "."};
  }
  return {};
}

void WriteColumnSchemas(std::ostream& out) {
  const auto column = [](std::string* text, const ColumnSpec& spec) {
    absl::StrAppend(text, "[\"", spec.key, "\",\"", KeyOfColumnType(spec.type), "\",",
                    JsonOfBool(spec.nullable), "]");
  };
  const auto table = [&](std::string* text, const auto& entry) {
    absl::StrAppend(text, "\"", entry.first, "\":[", absl::StrJoin(entry.second, ",", column), "]");
  };
  out << R"({"schemas":{)" << absl::StrJoin(SchemasOfTables(), ",", table) << "}}\n";
}

Status WriteColumns(const UnreadTrace& trace, const Filter& filter,
                    const std::vector<std::string>& tables, std::ostream& out) {
  const Result<Selection> whole = ForEachSlice(trace, filter, {});
  if (!whole.ok()) return whole.status();
  const Selection& selection = *whole;
  const std::set<std::string> chosen(tables.begin(), tables.end());
  const auto wants = [&](const char* table) {
    return chosen.count(table) != 0 || chosen.count(kAllTables) != 0;
  };
  std::map<RecordType, Assessment> states;
  std::map<Kind, std::set<RecordType>> recorded;
  for (std::size_t i = 0; i < std::size(kRecordTypes); ++i) {
    const auto type = static_cast<RecordType>(i);
    if (!wants(RowOf(type).table)) continue;
    states[type] = AssessTable(selection, RowOf(type));
    if (states[type].known()) recorded[RowOf(type).kind].insert(type);
  }
  WriteTableStates(selection, states, out);

  const TableSchemas schemas = SchemasOfTables();
  if (wants(kRanksTable)) WriteRanksTable(selection, schemas, out);
  if (wants(kCoverageTable)) WriteCoverageTable(selection, schemas, out);
  const auto write_records = [&](const Selection& part) {
    for (const auto& [kind, types] : recorded) WriteRecordsOfKind(part, kind, types, schemas, out);
    return Status();
  };
  if (recorded.empty() || selection.model().part.role != Part::Role::kOutline)
    return write_records(selection);
  return WalkSlices(trace, filter, {write_records}).status();
}

}  // namespace gpuprof::impl
