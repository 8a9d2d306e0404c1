// What a report's function is given, and the pieces that reports share.
#pragma once

#include <gpuprof/table.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/analyze/assessment.h"
#include "lib/analyze/read_limit.h"
#include "lib/analyze/samples.h"
#include "lib/analyze/selection.h"
#include "lib/report/carry.h"
#include "lib/report/presentation.h"

namespace gpuprof::impl {

struct ReportArgs {
  enum class Names { kUsual, kFull, kShort, kBase, kMangled };
  Names names = Names::kUsual;  // full names in the cells, and short ones for people
  bool by_operator = false;
  bool with_throughput = false;
  bool range_prefix = false;
  std::int64_t rows = -1;          // all
  std::shared_ptr<Carry> carry{};  // if the trace is read in slices
};

using Cells = std::vector<Cell>;

class ReportBuilder {
 public:
  ReportBuilder(const Selection& selected, const ReportArgs& arguments, Table& table);

  const Selection& selection;
  const Model& model;
  const ReportArgs& args;
  mutable Presentation presentation;

  // For a large trace, a report's function is called for each slice, and then for the outline,
  // which has no records. It keeps its totals in these, one of each type, and only the last call's
  // columns, rows and notes count. The totals must not refer to a slice's records, shapes or names.
  template <class T>
  [[nodiscard]] T& Kept() const {
    return carry_->Of<T>();
  }
  [[nodiscard]] bool in_slice() const { return model.part.role == Part::Role::kSlice; }
  // No work that is still to come belongs to a range that ended before this.
  [[nodiscard]] std::int64_t settled_ns() const {
    return in_slice() ? model.part.settled_ns : INT64_MAX;
  }

  ReportBuilder& Add(std::string name, Unit unit);
  ReportBuilder& AddKey(std::string name, Unit unit = Unit::kText);
  ReportBuilder& AddMegabytes(std::string name);
  // Avg, Med, Min, Max and StdDev.
  ReportBuilder& AddStatistics(const std::string& prefix = "", Unit unit = Unit::kNanoseconds);
  // A column that names the process, if there are several.
  ReportBuilder& AddProcess();

  // The parts are joined.
  void Row(std::initializer_list<Cells> parts);
  // In place of Row and Sort, where there may be a row for each record. `rows` may use this builder
  // and its selection, but not to add notes.
  void Stream(RowStream rows) { stream_ = std::move(rows); }
  [[nodiscard]] const RowStream& stream() const { return stream_; }
  // A last column for the rows so far, with cell_of(row) in each.
  template <class F>
  void AddToRows(std::string name, Unit unit, F cell_of) {
    Add(std::move(name), unit);
    for (Cells& row : table_.rows) row.push_back(cell_of(row));
  }
  struct Order {
    std::string column;
    bool descending;
  };
  // Ties fall to the other cells, so that the order of records does not show. Blanks count as
  // least.
  void Sort(const std::vector<Order>& order);
  void Note(std::string note);

  // The cell for AddProcess's column, if there is one.
  [[nodiscard]] Cells ProcessCell(const Process& process) const;
  [[nodiscard]] bool Known(Sources sources) const;
  // As the arguments ask.
  [[nodiscard]] const std::string& KernelLabel(const Event& kernel) const;
  // The range's own name, without its domain, likewise.
  [[nodiscard]] std::string RangeLabel(const Event& range) const;
  // "name", or "domain:name", likewise.
  [[nodiscard]] std::string QualifiedRangeLabel(const Event& range) const;

 private:
  Table& table_;
  std::shared_ptr<Carry> carry_;
  RowStream stream_;
  Allowance allowance_;
  mutable std::map<Sources, bool> known_;
  mutable std::vector<bool> labelled_;  // by kernel name
};

Cells Joined(std::initializer_list<Cells> parts);
// Of a row in a Table.
std::size_t BytesOfRow(const Cells& row);

// For AddStatistics' columns. Blank if there are no values.
Cells StatisticsCells(const std::optional<Statistics>& stats);

// Blank unless `known`: a source that was not recorded must not read as zero.
template <class T>
Cell If(bool known, const T& value) {
  Cell cell;
  if (known) cell = value;
  return cell;
}
inline Cell Percent(double part, double whole) {
  return whole > 0 ? Cell(100 * part / whole) : Cell();
}
inline Cell Percent(std::int64_t part, std::int64_t whole) {
  return Percent(static_cast<double>(part), static_cast<double>(whole));
}
inline Cell Ratio(std::int64_t a, std::int64_t b) {
  return b > 0 ? Cell(static_cast<double>(a) / static_cast<double>(b)) : Cell();
}
inline Cell Throughput(std::int64_t bytes, std::int64_t ns) {
  return ns > 0 ? Cell(static_cast<double>(bytes) * 1e9 / static_cast<double>(ns)) : Cell();
}
inline Cell Address(std::uint64_t address) { return static_cast<std::int64_t>(address); }

// Samples grouped by the cells that name a row. A shape's group is looked up once.
class Groups {
 public:
  // Those that the report keeps.
  static Groups& KeptBy(const ReportBuilder& report);
  // Whether their rows are due, which they are not in a slice. They are then packed for the next.
  bool AreFinal(const ReportBuilder& report);

  Samples& Of(Cells key) { return groups_[std::move(key)]; }
  // `key` gives the cells, and must depend on the kind and shape alone.
  template <class F>
  Samples& Of(Kind kind, const Event& event, F key) {
    std::vector<Samples*>& cache = cache_[static_cast<std::size_t>(kind)];
    if (cache.empty()) cache.resize(shapes_);
    Samples*& group = cache[event.shape];
    if (group == nullptr) group = &Of(key());
    return *group;
  }

  // Adds the columns Time (%), Total Time, `count_name` and the statistics, then `key_names`, and a
  // row for each group, the largest total first. In a slice, it adds no row.
  void WriteTimes(ReportBuilder& report, const char* count_name,
                  std::initializer_list<const char*> key_names);
  std::map<Cells, Samples>& all() { return groups_; }

 private:
  std::size_t shapes_ = 0;
  std::array<std::vector<Samples*>, kKindCount> cache_;
  std::map<Cells, Samples> groups_;
};

}  // namespace gpuprof::impl
