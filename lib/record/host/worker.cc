#include "lib/record/host/worker.h"

#include <pthread.h>
#include <sched.h>

#include <csignal>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "lib/record/host/os_call_log.h"

namespace gpuprof::impl {
namespace {

thread_local bool on_own_thread = false;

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
    on_own_thread = true;
    if (gpuprof_internal_ignore_os_calls_of_thread != nullptr)
      gpuprof_internal_ignore_os_calls_of_thread();
    pthread_setname_np(pthread_self(), name);
    Quietly(body);
  }).detach();
}

bool OnOwnThread() { return on_own_thread; }

void Latch::Open() {
  const MutexLock lock(mutex_);
  open_ = true;
  opened_.NotifyAll();
}

bool Latch::WaitUntil(Deadline deadline) {
  if (SpinUntil(open_)) return true;
  const MutexLock lock(mutex_);
  while (!open_ && !Passed(deadline)) opened_.WaitUntil(mutex_, deadline);
  return open_;
}

Worker::Worker(const char* name, std::function<void(Wake)> on_wake) : on_wake_(std::move(on_wake)) {
  Spawn(name, [this, ended = ended_] {
    Loop();
    ended->Open();
  });
}

Worker::~Worker() {
  {
    const MutexLock lock(mutex_);
    ending_ = true;
  }
  wake_.NotifyAll();
  ended_->WaitUntil(Deadline::max());
}

void Worker::Post(std::function<void()> task) {
  {
    const MutexLock lock(mutex_);
    tasks_.push_back(std::move(task));
    has_tasks_ = true;
  }
  wake_.NotifyAll();
}

void Worker::SetTicking(bool on) {
  const MutexLock lock(mutex_);
  if (on == next_tick_.has_value()) return;
  next_tick_ = on ? std::optional(After(kTickPeriod)) : std::nullopt;
  if (on) wake_.NotifyAll();
}

void Worker::Nudge() {
  nudged_ = true;
  wake_.NotifyAll();
}

std::chrono::nanoseconds Worker::BusyFor() const {
  const MutexLock lock(mutex_);
  if (!busy_since_) return {};
  return std::chrono::steady_clock::now() - *busy_since_;
}

void Worker::Tick() {
  Quietly([this] { on_wake_(Wake::kTick); });
  // From the end of this tick, so that a slow one leaves time for tasks.
  const MutexLock lock(mutex_);
  if (next_tick_) next_tick_ = After(kTickPeriod);
}

std::function<void()> Worker::AwaitTask() {
  const MutexLock lock(mutex_);
  busy_since_.reset();
  std::function<void()> task;
  while (!task) {
    if (next_tick_ && Passed(*next_tick_)) {
      task = [this] { Tick(); };
    } else if (!tasks_.empty()) {
      task = [this, posted = std::move(tasks_.front())]() mutable {
        Quietly(std::exchange(posted, nullptr));
        SpinUntil(has_tasks_);
      };
      tasks_.pop_front();
      has_tasks_ = !tasks_.empty();
    } else if (nudged_.exchange(false)) {
      task = [this] { on_wake_(Wake::kNudge); };
    } else if (ending_) {
      return nullptr;
    } else if (next_tick_) {
      wake_.WaitUntil(mutex_, *next_tick_);
    } else {
      wake_.Wait(mutex_);
    }
  }
  busy_since_ = std::chrono::steady_clock::now();
  return task;
}

void Worker::Loop() {
  for (bool running = true; running;) {
    Quietly([&] {
      const std::function<void()> task = AwaitTask();
      running = task != nullptr;
      if (running) task();
    });
  }
}

}  // namespace gpuprof::impl
