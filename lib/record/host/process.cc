#include "lib/record/host/process.h"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <map>
#include <mutex>

#include "lib/base/environment.h"
#include "lib/base/units.h"

namespace gpuprof::impl {
namespace {

struct Launcher {
  const char* rank;
  const char* ranks;
};

// Innermost first: torchrun is often started by mpirun or srun, and mpirun inside a Slurm job.
constexpr Launcher kLaunchers[] = {
    {"RANK", "WORLD_SIZE"},     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},   {"SLURM_PROCID", "SLURM_NTASKS"},
    {"PMIX_RANK", "PMIX_SIZE"},
};
constexpr const char* kJobVariables[] = {"SLURM_JOB_ID", "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"};

struct Threads {
  std::mutex mutex;
  std::map<std::uint32_t, std::string> names;
  std::uint64_t generation = 0;
};

Threads& TheThreads() {
  static Threads* const threads = [] {
    const auto unlock = [] { TheThreads().mutex.unlock(); };
    pthread_atfork([] { TheThreads().mutex.lock(); }, unlock, unlock);
    return new Threads;
  }();
  return *threads;
}

}  // namespace

ProcessInfo DescribeProcess() {
  ProcessInfo process;
  process.producer = ProducerName();
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, sizeof host - 1);
  process.host = host;
  process.pid = static_cast<std::uint32_t>(getpid());
  process.program = program_invocation_short_name;
  for (const Launcher& launcher : kLaunchers) {
    const std::optional<std::int64_t> rank = ParseCount(Env(launcher.rank));
    if (!rank || *rank > INT_MAX) continue;
    process.rank = static_cast<int>(*rank);
    process.ranks = static_cast<std::uint32_t>(ParseCount(Env(launcher.ranks)).value_or(0));
    break;
  }
  for (const char* variable : kJobVariables) {
    if (process.job.empty()) process.job = Env(variable);
  }
  return process;
}

void NameThread(const ThreadInfo& thread, bool chose) {
  constexpr std::size_t kMaxThreads = 4096;
  Threads& threads = TheThreads();
  const std::lock_guard lock(threads.mutex);
  if (!chose && threads.names.count(thread.id) != 0) return;
  if (threads.names.size() >= kMaxThreads) threads.names.erase(threads.names.begin());
  threads.names[thread.id] = thread.name.substr(0, 256);
  ++threads.generation;
}

std::vector<ThreadInfo> ThreadNames() {
  Threads& threads = TheThreads();
  const std::lock_guard lock(threads.mutex);
  std::vector<ThreadInfo> names;
  names.reserve(threads.names.size());
  for (const auto& [id, name] : threads.names) names.push_back({id, name});
  return names;
}

std::uint64_t ThreadNamesGeneration() {
  const std::lock_guard lock(TheThreads().mutex);
  return TheThreads().generation;
}

}  // namespace gpuprof::impl
