// All that a trace says of a query's value.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "lib/analyze/assessment.h"
#include "lib/expect/bounds.h"

namespace gpuprof::impl {

struct Reading {
  // The value for the whole trace, or with Each that for one instance of the range.
  struct Part {
    const Process* process = nullptr;
    const RangeEvent* instance = nullptr;
    Bounds bounds;
  };
  // Whether a value would decide the comparison as it was decided. It may be null.
  using Decides = std::function<bool(const Bounds&)>;

  std::vector<Part> parts;  // none if a source has no data
  Assessment coverage;
  bool instances_missing = false;      // Each may not have seen them all
  std::vector<std::string> remarks{};  // what the reader of any verdict should know
  // Whole lines about one of the parts.
  std::function<std::string(std::size_t part, const Decides&)> evidence{};
};

inline void AddUnlessPresent(const std::vector<std::string>& notes, std::vector<std::string>& to) {
  for (const std::string& note : notes) {
    if (std::find(to.begin(), to.end(), note) == to.end()) to.push_back(note);
  }
}

}  // namespace gpuprof::impl
