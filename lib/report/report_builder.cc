#include "lib/report/report_builder.h"

#include <algorithm>

#include "lib/base/range_names.h"

namespace gpuprof::impl {

ReportBuilder::ReportBuilder(const Selection& selected, const ReportArgs& arguments, Table& table)
    : selection(selected),
      model(selected.model()),
      args(arguments),
      table_(table),
      carry_(args.carry ? args.carry : std::make_shared<Carry>()),
      allowance_("The table " + table.name, "Narrow it with a filter") {
  presentation.short_names = std::move(carry_->short_names);
}

ReportBuilder& ReportBuilder::Add(std::string name, Unit unit) {
  table_.columns.push_back({std::move(name), unit, false, false});
  return *this;
}

ReportBuilder& ReportBuilder::AddKey(std::string name, Unit unit) {
  table_.columns.push_back({std::move(name), unit, false, true});
  return *this;
}

ReportBuilder& ReportBuilder::AddMegabytes(std::string name) {
  table_.columns.push_back({std::move(name), Unit::kBytes, true, false});
  return *this;
}

ReportBuilder& ReportBuilder::AddStatistics(const std::string& prefix, Unit unit) {
  for (const char* name : {"Avg", "Med", "Min", "Max", "StdDev"})
    table_.columns.push_back({prefix + name, unit, unit == Unit::kBytes, false});
  return *this;
}

ReportBuilder& ReportBuilder::AddProcess() {
  return model.processes.size() > 1 ? Add("Process", Unit::kText) : *this;
}

Cells ReportBuilder::ProcessCell(const Process& process) const {
  return model.processes.size() > 1 ? Cells{process.Label()} : Cells{};
}

void ReportBuilder::Row(std::initializer_list<Cells> parts) {
  allowance_.Charge(BytesOfRow(table_.rows.emplace_back(Joined(parts))));
}

void ReportBuilder::Sort(const std::vector<Order>& order) {
  std::vector<std::pair<std::size_t, bool>> keys;
  for (const Order& by : order) {
    const auto column = std::find_if(table_.columns.begin(), table_.columns.end(),
                                     [&](const Column& c) { return c.name == by.column; });
    keys.emplace_back(column - table_.columns.begin(), by.descending);
  }
  std::sort(table_.rows.begin(), table_.rows.end(), [&](const Cells& a, const Cells& b) {
    for (const auto& [column, descending] : keys) {
      if (a[column] != b[column]) return (a[column] < b[column]) != descending;
    }
    return a < b;
  });
}

void ReportBuilder::Note(std::string note) {
  if (!note.empty() && std::count(table_.notes.begin(), table_.notes.end(), note) == 0)
    table_.notes.push_back(std::move(note));
}

bool ReportBuilder::Known(Sources sources) const {
  const auto [entry, added] = known_.try_emplace(sources);
  if (added) entry->second = Assess(model, sources).known();
  return entry->second;
}

const std::string& ReportBuilder::KernelLabel(const Event& kernel) const {
  const KernelName& name = model.KernelOf(kernel);
  if (args.names == ReportArgs::Names::kMangled) return model.NameOf(kernel);
  if (args.names == ReportArgs::Names::kBase) return name.base;
  if (args.names == ReportArgs::Names::kShort) return name.brief;
  labelled_.resize(model.kernel_names.size());
  const std::uint32_t index = model.kernel_name_index[kernel.shape];
  if (args.names == ReportArgs::Names::kUsual && !labelled_[index])
    presentation.short_names[name.full] = name.brief;
  labelled_[index] = true;
  return name.full;
}

std::string ReportBuilder::RangeLabel(const Event& range) const {
  const std::string& name = model.NameOf(range);
  return args.by_operator ? std::string(OperatorName(name)) : name;
}

std::string ReportBuilder::QualifiedRangeLabel(const Event& range) const {
  const std::string name = model.RangeName(range);
  return args.by_operator ? std::string(OperatorName(name)) : name;
}

Cells Joined(std::initializer_list<Cells> parts) {
  std::size_t size = 0;
  for (const Cells& part : parts) size += part.size();
  Cells row;
  row.reserve(size);
  for (const Cells& part : parts) row.insert(row.end(), part.begin(), part.end());
  return row;
}

std::size_t BytesOfRow(const Cells& row) {
  std::size_t bytes = sizeof(Cells) + row.capacity() * sizeof(Cell);
  for (const Cell& cell : row) {
    if (const auto* text = std::get_if<std::string>(&cell)) bytes += text->size();
  }
  return bytes;
}

Cells StatisticsCells(const std::optional<Statistics>& stats) {
  if (!stats) return Cells(5);
  return {stats->mean, stats->median, stats->min, stats->max, stats->deviation};
}

Groups& Groups::KeptBy(const ReportBuilder& report) {
  auto& groups = report.Kept<Groups>();
  groups.shapes_ = report.model.shapes.size();
  groups.cache_ = {};
  return groups;
}

bool Groups::AreFinal(const ReportBuilder& report) {
  if (!report.in_slice()) return true;
  for (auto& [key, samples] : groups_) samples.Compact();
  return false;
}

void Groups::WriteTimes(ReportBuilder& report, const char* count_name,
                        std::initializer_list<const char*> key_names) {
  report.Add("Time", Unit::kPercent)
      .Add("Total Time", Unit::kNanoseconds)
      .Add(count_name, Unit::kCount)
      .AddStatistics();
  for (const char* const& name : key_names) {
    if (&name + 1 == key_names.end()) {
      report.AddKey(name);
    } else {
      report.Add(name, Unit::kText);
    }
  }
  if (!AreFinal(report)) return;
  std::vector<std::optional<Statistics>> all;
  std::int64_t whole = 0;
  for (auto& [key, samples] : groups_)
    AddTo(whole, all.emplace_back(samples.Summarize()).value_or(Statistics{}).total);
  auto stats = all.begin();
  for (auto& [key, samples] : groups_) {
    const std::int64_t total = stats->value_or(Statistics{}).total;
    report.Row({{If(stats->has_value(), Percent(total, whole)), If(stats->has_value(), total),
                 samples.count()},
                StatisticsCells(*stats),
                {key.begin(), key.begin() + static_cast<std::ptrdiff_t>(key_names.size())}});
    ++stats;
  }
  report.Sort({{"Total Time", true}, {count_name, false}, {*(key_names.end() - 1), false}});
}

}  // namespace gpuprof::impl
