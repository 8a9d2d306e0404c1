// An EventLog for each thread, with some state of that thread's beside it.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/guard.h"
#include "lib/record/host/event_log.h"
#include "lib/record/host/thread_names.h"

namespace gpuprof::impl {

// Any thread may call Own, which takes no lock. The rest is for one reader at a time.
template <class State>
class ThreadLogs {
 public:
  struct Thread {
    Thread(LogBudget& budget, std::uint64_t serial) : log(budget), number(serial) {}

    EventLog log;
    State state;
    const std::uint64_t number;  // from 1, and never reused
    const ThreadInfo info = DescribeThisThread();
    std::atomic<bool> exited{false};
    Thread* next_new = nullptr;
  };

  ThreadLogs() {
    has_key_ = pthread_key_create(
                   &key_, [](void* thread) { static_cast<Thread*>(thread)->exited = true; }) == 0;
  }
  ThreadLogs(const ThreadLogs&) = delete;
  ThreadLogs& operator=(const ThreadLogs&) = delete;
  ~ThreadLogs() {
    if (has_key_) pthread_key_delete(key_);
    for (Thread* thread : {new_threads_.load(), unadopted_}) {
      while (thread != nullptr) delete std::exchange(thread, thread->next_new);
    }
  }

  LogBudget& budget() { return budget_; }

  // This thread's. Null, and one event is counted as lost, if there is no memory for it.
  Thread* Own() noexcept {
    Thread* own = OwnIfAny();
    return own != nullptr ? own : Enrol();
  }
  Thread* OwnIfAny() noexcept {
    return has_key_ ? static_cast<Thread*>(pthread_getspecific(key_)) : nullptr;
  }

  // Calls visit(thread) for each, and tells `names` of those that are new.
  template <class Visit>
  void ForEach(ThreadNames& names, Visit visit) {
    Adopt(names);
    unadopted_ = new_threads_.exchange(nullptr);
    Adopt(names);
    for (const std::unique_ptr<Thread>& thread : threads_) visit(*thread);
  }

  // Drains each log through read(thread, events), and frees the empty ones of threads that exited.
  template <class Read>
  void Drain(ThreadNames& names, Read read) {
    std::vector<const Thread*> finished;
    ForEach(names, [&](Thread& thread) {
      const bool exited = thread.exited;
      const bool empty =
          thread.log.Drain([&](std::string_view events) { return read(thread, events); });
      if (exited && empty) finished.push_back(&thread);
    });
    std::sort(finished.begin(), finished.end());
    const auto is_finished = [&](const std::unique_ptr<Thread>& thread) {
      return std::binary_search(finished.begin(), finished.end(), thread.get());
    };
    threads_.erase(std::remove_if(threads_.begin(), threads_.end(), is_finished), threads_.end());
  }

  // A forked child begins with no logs. Its parent must not have had a reader yet.
  void ResetAfterFork() {
    new_threads_ = nullptr;
    budget_.full_blocks = 0;
    budget_.lost = 0;
    if (has_key_) pthread_setspecific(key_, nullptr);
  }

 private:
  // If memory runs out, the rest of the list waits for the next call.
  void Adopt(ThreadNames& names) {
    for (; unadopted_ != nullptr; unadopted_ = unadopted_->next_new) {
      names.Suggest(unadopted_->info);
      threads_.emplace_back(unadopted_);
    }
  }

  [[gnu::noinline]] Thread* Enrol() noexcept {
    constexpr std::uint64_t kWakeEveryThreads = 64;
    Thread* thread = nullptr;
    if (has_key_)
      Quietly([&] { thread = std::make_unique<Thread>(budget_, ++enrolled_).release(); });
    if (thread == nullptr) {
      ++budget_.lost;
      return nullptr;
    }
    pthread_setspecific(key_, thread);
    thread->next_new = new_threads_;
    while (!new_threads_.compare_exchange_weak(thread->next_new, thread)) {
    }
    // Short-lived threads would otherwise pile up until the next Session.
    if (thread->number % kWakeEveryThreads == 0) budget_.wake_reader();
    return thread;
  }

  LogBudget budget_;
  pthread_key_t key_{};
  bool has_key_ = false;
  std::atomic<std::uint64_t> enrolled_{0};
  std::atomic<Thread*> new_threads_{nullptr};
  Thread* unadopted_ = nullptr;
  std::vector<std::unique_ptr<Thread>> threads_;
};

}  // namespace gpuprof::impl
