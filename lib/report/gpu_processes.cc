#include "lib/report/gpu_processes.h"

#include <set>

#include "lib/analyze/assessment.h"

namespace gpuprof::impl {
namespace {

bool UsedGpu(const Process& process) {
  return !process.kernels.empty() || !process.copies.empty() || !process.memsets.empty() ||
         !process.um.empty();
}

bool MayHaveLostWork(const Process& process) {
  const CoverageState state = StateOf(process, kGpuWork);
  return state == CoverageState::kPartial || state == CoverageState::kUnavailable;
}

}  // namespace

std::vector<const Process*> GpuProcessesOf(const Model& model) {
  std::set<int> working_ranks;
  for (const Process& process : model.processes) {
    if (process.info.rank && UsedGpu(process)) working_ranks.insert(*process.info.rank);
  }
  std::vector<const Process*> processes;
  for (const Process& process : model.processes) {
    const bool idle_rank = process.info.rank && working_ranks.count(*process.info.rank) == 0;
    if (UsedGpu(process) || MayHaveLostWork(process) || idle_rank) processes.push_back(&process);
  }
  if (!processes.empty()) return processes;
  for (const Process& process : model.processes) processes.push_back(&process);
  return processes;
}

}  // namespace gpuprof::impl
