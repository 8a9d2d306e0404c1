#include "lib/record/host/worker.h"

#include <pthread.h>
#include <sched.h>

#include <csignal>
#include <thread>

#include "absl/cleanup/cleanup.h"

namespace gpuprof::impl {
namespace {

// Waking a sleeping thread takes longer than most tasks do, so each side first waits awake.
bool SpinUntil(const std::atomic<bool>& flag) {
  const Deadline limit = After(std::chrono::microseconds(300));
  while (!flag.load(std::memory_order_acquire)) {
    if (Passed(limit)) return false;
    sched_yield();
  }
  return true;
}

}  // namespace

void Spawn(const char* name, std::function<void()> body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // which the new thread inherits
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    Quietly(body);
  }).detach();
}

void Latch::Open() {
  const std::lock_guard lock(mutex_);
  open_ = true;
  opened_.notify_all();
}

bool Latch::WaitUntil(Deadline deadline) {
  if (SpinUntil(open_)) return true;
  std::unique_lock lock(mutex_);
  return opened_.wait_until(lock, deadline, [&] { return open_.load(); });
}

Worker::Worker(const char* name, std::function<void()> tick) : tick_(std::move(tick)) {
  Spawn(name, [this] { Loop(); });
}

void Worker::Post(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    has_tasks_ = true;
  }
  wake_.notify_one();
}

void Worker::SetTicking(bool on) {
  const std::lock_guard lock(mutex_);
  if (on == next_tick_.has_value()) return;
  next_tick_ = on ? std::optional(After(kTickPeriod)) : std::nullopt;
  if (on) wake_.notify_one();
}

std::chrono::nanoseconds Worker::BusyFor() const {
  const std::lock_guard lock(mutex_);
  return busy_since_ ? std::chrono::steady_clock::now() - *busy_since_
                     : std::chrono::nanoseconds(0);
}

void Worker::Loop() {
  std::unique_lock lock(mutex_);
  while (true) {
    const bool tick = next_tick_ && Passed(*next_tick_);
    if (!tick && tasks_.empty()) {
      if (next_tick_) {
        wake_.wait_until(lock, Deadline(*next_tick_));
      } else {
        wake_.wait(lock);
      }
      continue;
    }
    std::function<void()> task;
    if (!tick) {
      task = std::move(tasks_.front());
      tasks_.pop_front();
      has_tasks_ = !tasks_.empty();
    }
    busy_since_ = std::chrono::steady_clock::now();
    lock.unlock();
    Quietly(tick ? tick_ : task);
    task = nullptr;
    if (!tick) SpinUntil(has_tasks_);
    lock.lock();
    busy_since_.reset();
    if (tick && next_tick_) next_tick_ = After(kTickPeriod);
  }
}

}  // namespace gpuprof::impl
