// Finds the files that are copies of each other. Each conversion of another tool's file makes new
// processes, so a copy would count twice.
#pragma once

#include <string>
#include <vector>

namespace gpuprof::impl {

// Leaves out each file that has the content of an earlier one, gzipped or not. Pipes stay, and so
// do files that are empty or cannot be read. Only files that begin alike are read to their ends.
std::vector<std::string> DistinctFiles(const std::vector<std::string>& paths);

}  // namespace gpuprof::impl
