#include "lib/record/host/rank.h"

#include <optional>
#include <string>
#include <vector>

#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

// Each of `layers`, from the outermost in, is what one more process has on top of its parent's
// variables. Returns the last one's rank, as "3 of 8" or "none".
std::string RankUnder(const std::vector<Environment>& layers, bool ancestors_readable = true) {
  Environment own;
  std::vector<Environment> ancestors;
  for (const Environment& layer : layers) {
    if (ancestors_readable) ancestors.insert(ancestors.begin(), own);
    for (const auto& [name, value] : layer) own[name] = value;
  }
  const std::optional<Rank> found =
      FindRank([&](const char* name) { return own[name]; }, [&] { return ancestors; });
  return found ? std::to_string(found->rank) + " of " + std::to_string(found->ranks) : "none";
}

Environment Sbatch() {
  return {{"SLURM_JOB_ID", "77"}, {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "2"}};
}
Environment Srun(const char* rank) { return {{"SLURM_STEP_ID", "0"}, {"SLURM_PROCID", rank}}; }
Environment Mpirun() { return {{"OMPI_COMM_WORLD_RANK", "3"}, {"OMPI_COMM_WORLD_SIZE", "4"}}; }
Environment Torchrun(const char* rank, const char* ranks) {
  return {{"RANK", rank}, {"WORLD_SIZE", ranks}, {"TORCHELASTIC_RUN_ID", "none"}};
}

TEST_CASE("FindRank: one launcher's variables are believed") {
  CHECK(RankUnder({}) == "none");
  CHECK(RankUnder({Mpirun()}) == "3 of 4");
  CHECK(RankUnder({Torchrun("5", "8")}) == "5 of 8");
  CHECK(RankUnder({Environment{{"PMI_RANK", "1"}, {"PMI_SIZE", "2"}}}) == "1 of 2");
  CHECK(RankUnder({Environment{{"PMIX_RANK", "6"}}}) == "6 of 0");
}

TEST_CASE("FindRank: what is no rank is passed over") {
  const std::string value = GENERATE(as<std::string>(), "", "-1", "first", "4294967297");
  CAPTURE(value);
  const Environment bad = {{"RANK", value}};
  CHECK(RankUnder({bad}) == "none");
  CHECK(RankUnder({Mpirun(), bad}) == "3 of 4");
}

TEST_CASE("FindRank: a batch script is no task") {
  CHECK(RankUnder({Sbatch()}) == "none");
  CHECK(RankUnder({Sbatch(), Environment{{"SLURM_STEP_ID", "4294967291"}}}) == "none");
  CHECK(RankUnder({Sbatch(), Srun("0")}) == "0 of 2");
  CHECK(RankUnder({Sbatch(), Environment{{"SLURM_STEPID", "1"}}}) == "0 of 2");
}

TEST_CASE("FindRank: the usual nestings need no look at the ancestors") {
  const bool readable = GENERATE(true, false);
  CAPTURE(readable);
  const Environment exported = {{"RANK", "0"}, {"WORLD_SIZE", "1"}};
  CHECK(RankUnder({exported, Mpirun()}, readable) == "3 of 4");
  CHECK(RankUnder({Sbatch(), Mpirun()}, readable) == "3 of 4");
  CHECK(RankUnder({Sbatch(), Srun("1"), Mpirun()}, readable) == "3 of 4");
  CHECK(RankUnder({Mpirun(), Torchrun("13", "16")}, readable) == "13 of 16");
  CHECK(RankUnder({Mpirun(), Torchrun("1", "2")}, readable) == "1 of 2");
  CHECK(RankUnder({Sbatch(), Srun("1"), Torchrun("13", "16")}, readable) == "13 of 16");
}

TEST_CASE("FindRank: the ancestors show that mpirun is inside torchrun") {
  CHECK(RankUnder({Torchrun("0", "8"), Mpirun()}) == "3 of 4");
  // Also with a wrapper, such as `gpuprof run`, in between.
  CHECK(RankUnder({Torchrun("0", "8"), Mpirun(), Environment()}) == "3 of 4");
}

}  // namespace
}  // namespace gpuprof::impl
