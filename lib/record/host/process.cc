#include "lib/record/host/process.h"

#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <optional>
#include <string>

#include "lib/base/environment.h"
#include "lib/record/host/rank.h"

namespace gpuprof::impl {

ProcessInfo DescribeProcess() {
  ProcessInfo process;
  process.producer = ProducerName();
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, sizeof host - 1);
  process.host = host;
  process.pid = static_cast<std::uint32_t>(getpid());
  process.program = program_invocation_short_name;
  if (const std::optional<Rank> rank = FindRank(Env, AncestorsOfThisProcess)) {
    process.rank = rank->rank;
    process.ranks = rank->ranks;
  }
  for (const char* variable : {"SLURM_JOB_ID", "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"}) {
    if (process.job.empty()) process.job = Env(variable);
  }
  return process;
}

bool ThreadIsAlive(std::uint32_t thread) {
  return tgkill(getpid(), static_cast<pid_t>(thread), 0) == 0;
}

}  // namespace gpuprof::impl
