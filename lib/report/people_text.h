// Tables and reports in the formats that people read: the terminal's two, and Markdown.
#pragma once

#include <gpuprof/summary.h>
#include <gpuprof/table.h>

#include <string>

#include "lib/report/row_stream.h"

namespace gpuprof::impl {

void WriteForPeople(const Table& table, const Style& style, TextSink out);

// A summary opens with its overview and findings, and says each note once.
void WriteForPeople(const Report& report, const Style& style, TextSink out);

// `sync_in_loop in range "step" at Step (solver.cu:42), saves about 5 ms`
std::string HeadlineOf(const Finding& finding);

}  // namespace gpuprof::impl
