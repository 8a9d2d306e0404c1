#include "lib/report/row_stream.h"

#include "lib/report/presentation.h"

namespace gpuprof::impl {

RowStream StreamOf(const std::vector<std::vector<Cell>>& rows) {
  return [&rows](RowVisitor visit) {
    for (const std::vector<Cell>& row : rows) {
      if (!visit(row)) return;
    }
  };
}

RowStream RowsOf(const Table& table) {
  const RowStream& stream = PresentationOf(table).stream;
  return stream ? RowStream(std::cref(stream)) : StreamOf(table.rows);
}

bool HasRows(const Table& table) {
  bool any = false;
  RowsOf(table)([&](const std::vector<Cell>&) {
    any = true;
    return false;
  });
  return any;
}

}  // namespace gpuprof::impl
