#include "lib/record/sink/process_frame.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "lib/format/modules.h"
#include "lib/record/host/process.h"

namespace gpuprof::impl {

ProcessFrame::ProcessFrame(const ThreadNames& threads)
    : threads_(threads), info_(DescribeProcess()) {}

void ProcessFrame::Change(const std::function<void(ProcessInfo&)>& change) {
  const MutexLock lock(mutex_);
  change(info_);
  frame_ = nullptr;
}

ProcessInfo ProcessFrame::info() const {
  const MutexLock lock(mutex_);
  return info_;
}

Frame ProcessFrame::Get(const std::function<Frame(const ProcessInfo&)>& write) {
  const std::uint64_t generation = ModuleGeneration() + threads_.generation();
  {
    const MutexLock lock(mutex_);
    if (frame_ && generation == generation_) return frame_;
  }
  // Outside the lock, since this takes the loader's.
  std::vector<ModuleInfo> modules = LoadedModules();
  std::vector<ThreadInfo> threads = threads_.All();
  const MutexLock lock(mutex_);
  // An unloaded module stays listed, since recorded addresses may lie in it, until another takes
  // its place.
  for (const ModuleInfo& old : info_.modules) {
    const auto overlaps = [&](const ModuleInfo& m) {
      return m.begin < old.end && old.begin < m.end;
    };
    if (std::none_of(modules.begin(), modules.end(), overlaps)) modules.push_back(old);
  }
  info_.modules = std::move(modules);
  info_.threads = std::move(threads);
  generation_ = generation;
  frame_ = write(info_);
  return frame_;
}

}  // namespace gpuprof::impl
