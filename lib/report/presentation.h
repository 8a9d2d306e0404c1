// How a table is shown to people. Its cells, which programs read, stay as they are.
#pragma once

#include <gpuprof/summary.h>
#include <gpuprof/table.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/report/row_stream.h"

namespace gpuprof::impl {

using TableRows = std::vector<std::vector<Cell>>;

// What a terminal shows in place of a table's rows.
struct TerminalRows {
  TableRows rows;
  std::string cut_note;       // if rows were left out
  std::size_t stand_for = 0;  // the Fingerprint of the table's rows, which a program may change
};

// What the overview says in words.
struct Answer {
  struct Line {
    std::string label;
    std::string text;  // printable

    [[nodiscard]] std::string AsNote() const { return label + ": " + text; }
  };
  std::vector<Line> lines;
  std::vector<Finding> findings;
  std::string findings_note;  // which lists them for programs
  // In a summary: the gaps of all its tables, each naming all the sources that it concerns.
  std::optional<std::vector<std::string>> gaps_of_summary;
};

struct Presentation {
  std::map<std::string, std::string> short_names;                       // by a cell's text
  std::map<std::string, std::map<std::int64_t, std::string>> id_names;  // by column and id
  bool readable_sizes = false;
  bool readable_times = false;  // unless the Style asks for another unit than its default
  std::optional<TerminalRows> terminal;
  std::optional<Answer> answer;
  // The rows of a table that holds none itself. Only the command makes such tables.
  RowStream stream;

  // What some of the table's notes are.
  std::vector<std::string> gap_notes;
  std::string no_data_note;
  std::string cut_note;
};

// An empty one if the table has none.
const Presentation& PresentationOf(const Table& table);

std::size_t Fingerprint(const TableRows& rows);

// Makes the Style's unit of time hold even if it is the default.
void KeepTimeUnit(Report& report);

}  // namespace gpuprof::impl
