// Finds a process's rank in the variables that launchers set. Launchers nest and variables are
// inherited, so several may name one: the innermost launcher's holds.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuprof::impl {

struct Rank {
  int rank = 0;
  std::uint32_t ranks = 0;  // 0 if unknown
};

using Environment = std::map<std::string, std::string>;

// What the parent, its parent and so on were started with, as far as they can be read.
std::vector<Environment> AncestorsOfThisProcess();

// `variable` gives this process's, and is empty for one that is not set. `ancestors` is called only
// if more than one launcher names a rank.
std::optional<Rank> FindRank(const std::function<std::string(const char*)>& variable,
                             const std::function<std::vector<Environment>()>& ancestors);

}  // namespace gpuprof::impl
