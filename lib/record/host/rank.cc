#include "lib/record/host/rank.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <string_view>
#include <tuple>

#include "lib/base/units.h"

namespace gpuprof::impl {
namespace {

using Variable = std::function<std::string(const char*)>;

struct Launcher {
  const char* rank;
  const char* ranks;
};

// In their usual order, innermost first: torchrun is started by mpirun, and that in a Slurm job.
constexpr Launcher kLaunchers[] = {
    {"RANK", "WORLD_SIZE"},     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},   {"SLURM_PROCID", "SLURM_NTASKS"},
    {"PMIX_RANK", "PMIX_SIZE"},
};

struct Candidate {
  std::string_view variable;
  Rank rank;
  std::size_t inherited_from = 0;  // how many ancestors had the same value
  bool doubtful = false;
};

// sbatch gives its script the variables of task 0, though no task has been started.
bool SetBySbatch(const Candidate& candidate, const Variable& variable) {
  if (candidate.variable != "SLURM_PROCID" || candidate.rank.rank != 0) return false;
  if (variable("SLURM_JOB_ID").empty()) return false;
  std::string step = variable("SLURM_STEP_ID");
  if (step.empty()) step = variable("SLURM_STEPID");
  // The batch and interactive steps, where they are named at all, have ids just under 2^32.
  return ParseCount(step).value_or(INT64_MAX) > INT32_MAX;
}

std::size_t CountHeirs(const Candidate& candidate, const Variable& variable,
                       const std::vector<Environment>& ancestors) {
  const std::string name(candidate.variable);
  const std::string value = variable(name.c_str());
  const auto differs = [&](const Environment& ancestor) {
    const auto found = ancestor.find(name);
    return found == ancestor.end() || found->second != value;
  };
  return static_cast<std::size_t>(std::find_if(ancestors.begin(), ancestors.end(), differs) -
                                  ancestors.begin());
}

// Anyone may export RANK. It is believed over another launcher's if torchrun has signed it, or if
// it divides the job more finely.
bool IsLooseRank(const Candidate& candidate, const std::vector<Candidate>& all,
                 const Variable& variable) {
  if (candidate.variable != "RANK" || !variable("TORCHELASTIC_RUN_ID").empty()) return false;
  return std::any_of(all.begin(), all.end(), [&](const Candidate& other) {
    return other.variable != "RANK" && other.rank.ranks >= candidate.rank.ranks;
  });
}

std::string ParentOf(const std::string& pid) {
  std::ifstream status("/proc/" + pid + "/status");
  std::string word;
  while (status >> word && word != "PPid:") {
  }
  return status >> word ? word : "0";
}

}  // namespace

std::vector<Environment> AncestorsOfThisProcess() {
  constexpr std::size_t kMaxAncestors = 16;
  std::vector<Environment> ancestors;
  for (std::string pid = std::to_string(getppid()); pid != "0" && ancestors.size() < kMaxAncestors;
       pid = ParentOf(pid)) {
    std::ifstream file("/proc/" + pid + "/environ");
    if (!file) break;
    Environment& environment = ancestors.emplace_back();
    for (std::string entry; std::getline(file, entry, '\0');) {
      const std::size_t equals = entry.find('=');
      if (equals != std::string::npos)
        environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
  }
  return ancestors;
}

std::optional<Rank> FindRank(const Variable& variable,
                             const std::function<std::vector<Environment>()>& ancestors) {
  std::vector<Candidate> candidates;
  for (const Launcher& launcher : kLaunchers) {
    const std::optional<std::int64_t> rank = ParseCount(variable(launcher.rank));
    if (!rank || *rank > INT_MAX) continue;
    const std::int64_t ranks = ParseCount(variable(launcher.ranks)).value_or(0);
    const Candidate candidate{launcher.rank,
                              {static_cast<int>(*rank), static_cast<std::uint32_t>(ranks)}};
    if (!SetBySbatch(candidate, variable)) candidates.push_back(candidate);
  }
  if (candidates.empty()) return std::nullopt;
  if (candidates.size() == 1) return candidates[0].rank;

  const std::vector<Environment> environments = ancestors();
  for (Candidate& candidate : candidates) {
    candidate.inherited_from = CountHeirs(candidate, variable, environments);
    candidate.doubtful = IsLooseRank(candidate, candidates, variable);
  }
  const auto further_in = [](const Candidate& a, const Candidate& b) {
    return std::tie(a.inherited_from, a.doubtful) < std::tie(b.inherited_from, b.doubtful);
  };
  return std::min_element(candidates.begin(), candidates.end(), further_in)->rank;
}

}  // namespace gpuprof::impl
