// One report's result: typed cells, and notes on what they cover.
//
//   auto table = gpuprof::Tabulate(trace, "cuda_gpu_kern_sum");
//   if (table.ok()) std::cout << gpuprof::Render(*table, {gpuprof::Format::kMarkdown});
#pragma once

#include <gpuprof/coverage.h>
#include <gpuprof/version.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

namespace gpuprof {
namespace impl {
struct Presentation;
}

// Later releases may add units.
enum class Unit { kText, kId, kCount, kPercent, kNanoseconds, kBytes, kBytesPerSecond, kAddress };

// A cell is in its column's unit, unrounded. std::monostate is a value that is missing or does not
// apply.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;

struct Column {
  std::string name;  // without the unit: "Total Time"
  Unit unit = Unit::kText;
  bool megabytes = false;  // bytes are printed as MB, as nsys prints them
  bool key = false;        // it names the row, and is repeated where a wide table is split
};

struct Table {
  std::string name;  // the report, such as "cuda_api_sum"
  std::string title;
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  CoverageState state = CoverageState::kUnavailable;  // over the sources that it rests on
  std::vector<std::string> notes;  // what is missing or ambiguous; why there are no rows
  // How Render shows it to people, such as with kernels' short names. CSV, TSV and JSON hold the
  // cells as they are, and so does every format once this is reset.
  std::shared_ptr<const impl::Presentation> presentation{};
};

enum class Format { kColumn, kTable, kCsv, kTsv, kJson, kMarkdown };
enum class TimeUnit { kNanoseconds, kMicroseconds, kMilliseconds, kSeconds };

struct Style {
  Format format = Format::kColumn;
  TimeUnit time_unit = TimeUnit::kNanoseconds;
  std::size_t width = 120;  // characters that kColumn and kTable fit into; 0 for no limit
};

// Names come out as inert text in every format. CSV and TSV hold the header and rows alone, so show
// `notes` beside them; the other formats include the notes.
GPUPROF_API std::string Render(const Table& table, const Style& style = {});

inline std::ostream& operator<<(std::ostream& out, const Table& table) {
  return out << Render(table);
}

}  // namespace gpuprof
