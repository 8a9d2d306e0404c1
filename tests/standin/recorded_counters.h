// What an H100 counted for some kernels.
#pragma once

#include <map>
#include <set>
#include <string>

#include "tests/standin/standin.h"

namespace standin {

struct RecordedKernel {
  Kernel launch;
  std::map<std::string, double> counters;
};

const RecordedKernel& Recorded(const std::string& kernel);
// The metrics' names, without suffixes.
const std::set<std::string>& RecordedBases();

}  // namespace standin
