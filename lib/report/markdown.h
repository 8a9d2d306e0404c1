// Text and tables as Markdown.
#pragma once

#include <gpuprof/table.h>

#include <string>

#include "lib/report/row_stream.h"

namespace gpuprof::impl {

// Printable text, with nothing left that Markdown would act on.
std::string MarkdownText(const std::string& text);

// The header and the rows.
void WriteMarkdownRows(const Table& table, const Style& style, TextSink out);

}  // namespace gpuprof::impl
