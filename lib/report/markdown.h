// Text and tables as Markdown.
#pragma once

#include <gpuprof/table.h>

#include <string>

namespace gpuprof::impl {

// Printable text, with nothing left that Markdown would act on.
std::string MarkdownText(const std::string& text);

// The header and the rows.
std::string MarkdownRows(const Table& table, const Style& style);

}  // namespace gpuprof::impl
