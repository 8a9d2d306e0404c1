// Which threads a filter names: by a glob of their names, or by an id.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// For one process.
class ThreadChoice {
 public:
  ThreadChoice(const Process& process, const std::string& glob_or_id);

  [[nodiscard]] bool Has(std::uint32_t thread) const {
    return all_ || std::binary_search(ids_.begin(), ids_.end(), thread);
  }

 private:
  bool all_;  // even those that have no name
  std::vector<std::uint32_t> ids_;
};

// If none of the threads that made a call or had a range is chosen: their names and ids.
std::optional<std::vector<std::string>> ThreadsIfUnmatched(const Model& model,
                                                           const std::string& glob_or_id);

}  // namespace gpuprof::impl
