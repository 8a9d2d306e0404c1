// Lays a table's header and rows out for a terminal.
#pragma once

#include <gpuprof/table.h>

#include <string>
#include <vector>

#include "lib/report/presentation.h"

namespace gpuprof::impl {

// To fit the width, it shortens long names, and then splits the columns over several panels.
std::string LayOut(const Table& table, const Style& style);
// `rows` stand in for the table's. It holds none of them, and so goes through them several times.
void LayOut(const Table& table, const RowStream& rows, const Style& style, TextSink out);

// Shortens printable names so that different ones stay different.
void ShortenDistinctly(std::vector<std::string>& names, std::size_t width);

}  // namespace gpuprof::impl
