// Jobs of several processes: helpers, workers and their ranks.

#include <csignal>
#include <string>
#include <vector>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

using Words = std::vector<std::string>;

TEST_CASE("a helper that only loads the driver takes no name, row or lane, however it ends") {
  const int ending = GENERATE(0, -1, SIGKILL, SIGTERM);
  CAPTURE(ending);
  const Scratch scratch;
  const Finished run = RunProgram({"-o", "t.gpuprof"}, {"idle-helper", std::to_string(ending)});
  GPUPROF_CHECK(MustLoad("t.gpuprof"), Kernels().Count() == 1);
  CHECK_LACKS(run.err, "partial");
  CHECK_LACKS(run.err, "incomplete");
  CHECK_LACKS(run.err, "is lost");
  CHECK_COMPLETE(MustLoad("."));
  CHECK(MustTabulate(MustLoad("."), "rank_sum").rows.size() == 1);
  CHECK_LACKS(Gpuprof({"timeline", "."}).out, "process");
}

TEST_CASE("a worker that is killed before its work is written does not pass for a helper") {
  const Scratch scratch;
  const Finished run = RunProgram({"-o", "t.gpuprof"}, {"lost-worker"});
  CHECK_HAS(run.err, "incomplete");
  CHECK(Outcome(MustLoad("."), Kernels().Count() == 1) == "inconclusive");
}

// The files of a job that `run` starts with `outer` set, and whose launcher adds `inner`.
Words FilesOfJob(Words outer, const Words& inner) {
  const Scratch scratch;
  Words& words = outer;
  words.insert(words.end(), {Built("bin/gpuprof"), "run", "-q", "-o", "t.gpuprof", "--", "env"});
  words.insert(words.end(), inner.begin(), inner.end());
  words.insert(words.end(), {Built("bin/standin_program"), "exit", "0"});
  CHECK(Run(words).code == 0);
  return scratch.Files();
}

TEST_CASE("a file is named after the innermost launcher's rank") {
  const Words sbatch = {"SLURM_JOB_ID=7", "SLURM_PROCID=0", "SLURM_NTASKS=4"};
  const Words mpirun = {"OMPI_COMM_WORLD_RANK=2", "OMPI_COMM_WORLD_SIZE=4"};
  CHECK(FilesOfJob(sbatch, {}) == Words{"t.gpuprof"});
  CHECK(FilesOfJob(sbatch, {"SLURM_STEP_ID=0"}) == Words{"t.rank0.gpuprof"});
  CHECK(FilesOfJob(sbatch, mpirun) == Words{"t.rank2.gpuprof"});
  CHECK(FilesOfJob({"RANK=0"}, mpirun) == Words{"t.rank2.gpuprof"});
  CHECK(FilesOfJob({"RANK=0", "WORLD_SIZE=8"}, mpirun) == Words{"t.rank2.gpuprof"});
  CHECK(FilesOfJob({"RANK=0", mpirun[0], mpirun[1]}, {}) == Words{"t.rank2.gpuprof"});
  CHECK(FilesOfJob(mpirun, {"RANK=5", "WORLD_SIZE=8"}) == Words{"t.rank5.gpuprof"});
}

}  // namespace
}  // namespace gpuprof::testing
