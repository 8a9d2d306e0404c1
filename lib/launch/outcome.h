// What `gpuprof run` says once the program has ended.
#pragma once

#include <cstddef>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace gpuprof::impl {

// Why a program that ended with `wait_status` left no trace.
std::string WhyNoTrace(int wait_status);

// The summary, if it has a width, and a line for each trace. Loss is named either way.
void PrintTraces(const std::vector<std::string>& paths, std::optional<std::size_t> summary_width,
                 std::ostream& out);

}  // namespace gpuprof::impl
