#include "lib/record/host/thread_names.h"

#include <pthread.h>
#include <unistd.h>

#include <iterator>

#include "lib/record/host/process.h"

namespace gpuprof::impl {
namespace {
constexpr std::size_t kForgetEvery = 4096;
constexpr std::size_t kMaxNameSize = 256;
}  // namespace

ThreadInfo DescribeThisThread() {
  char name[16] = {};
  pthread_getname_np(pthread_self(), name, sizeof name);
  return {static_cast<std::uint32_t>(gettid()), name};
}

// Only threads that have exited are forgotten: attribution goes by the names of some live ones.
void ThreadNames::MakeRoom() {
  if (names_.empty() || names_.size() % kForgetEvery != 0) return;
  for (auto name = names_.begin(); name != names_.end();)
    name = ThreadIsAlive(name->first) ? std::next(name) : names_.erase(name);
}

void ThreadNames::Set(const ThreadInfo& thread, bool chosen) {
  const std::string text = thread.name.substr(0, kMaxNameSize);
  const MutexLock lock(mutex_);
  const auto known = names_.find(thread.id);
  if (known == names_.end()) {
    MakeRoom();
  } else if (!chosen && (known->second.chosen || known->second.text == text)) {
    return;
  }
  names_[thread.id] = {text, chosen};
  ++generation_;
}

std::vector<ThreadInfo> ThreadNames::All() const {
  const MutexLock lock(mutex_);
  std::vector<ThreadInfo> threads;
  threads.reserve(names_.size());
  for (const auto& [id, name] : names_) threads.push_back({id, name.text});
  return threads;
}

std::uint64_t ThreadNames::generation() const {
  const MutexLock lock(mutex_);
  return generation_;
}

}  // namespace gpuprof::impl
