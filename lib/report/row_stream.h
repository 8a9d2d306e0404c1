// Rows that are made as they are written, for tables with one for each record.
#pragma once

#include <gpuprof/table.h>

#include <functional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace gpuprof::impl {

// Returns whether it wants further rows. A row lasts only for the call.
using RowVisitor = absl::FunctionRef<bool(const std::vector<Cell>&)>;
// Gives the same rows, in the same order, each time that it is called.
using RowStream = std::function<void(RowVisitor)>;

// Takes text piece by piece.
using TextSink = absl::FunctionRef<void(std::string_view)>;

// It refers to `rows`.
RowStream StreamOf(const std::vector<std::vector<Cell>>& rows);
// Those of the table's stream if it has one, and else its own. It refers to `table`.
RowStream RowsOf(const Table& table);
bool HasRows(const Table& table);

}  // namespace gpuprof::impl
