#include "lib/analyze/relay.h"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "lib/base/guard.h"

namespace gpuprof::impl {
namespace {

// Ends a task that another's failure has made pointless.
class RelayAbandoned final : public std::exception {};

}  // namespace

std::size_t UsableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0)
    return static_cast<std::size_t>(CPU_COUNT(&cores));
  return std::max(1U, std::thread::hardware_concurrency());
}

void Relay::Run(std::size_t threads, absl::FunctionRef<void(std::size_t task)> run) {
  std::vector<std::thread> helpers;
  // If no more threads can be had, fewer will do.
  Quietly([&] {
    while (helpers.size() + 1 < std::min(threads, tasks_)) helpers.emplace_back([&] { Work(run); });
  });
  Work(run);
  for (std::thread& helper : helpers) helper.join();
  if (failure_) std::rethrow_exception(failure_);
}

void Relay::Work(absl::FunctionRef<void(std::size_t task)> run) {
  std::unique_lock lock(mutex_);
  while (!failure_ && next_task_ < tasks_) {
    const std::size_t task = next_task_++;
    lock.unlock();
    std::exception_ptr failure;
    try {
      run(task);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = failure;
  }
  changed_.notify_all();
}

void Relay::Enter(std::size_t stage, std::size_t task) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || turns_[stage] == task; });
  if (failure_) throw RelayAbandoned();
}

void Relay::Leave(std::size_t stage) {
  const std::lock_guard lock(mutex_);
  ++turns_[stage];
  changed_.notify_all();
}

}  // namespace gpuprof::impl
