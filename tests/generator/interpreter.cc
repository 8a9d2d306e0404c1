#include "tests/generator/interpreter.h"

#include <gpuprof/session.h>

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <thread>
#include <tuple>

#include "tests/generator/memory_steps.h"
#include "tests/generator/session_steps.h"
#include "tests/generator/settle.h"

namespace gpuprof::generator {
namespace {

// A thread that takes one task at a time.
class Worker {
 public:
  Worker() : thread_([this] { Serve(); }) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    Begin([this] { ended_ = true; }).wait();
    thread_.join();
  }

  std::future<void> Begin(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    task_ = std::packaged_task<void()>(std::move(task));
    wake_.notify_one();
    return task_.get_future();
  }

 private:
  void Serve() {
    while (!ended_) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return task_.valid(); });
      std::packaged_task<void()> task = std::move(task_);
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::packaged_task<void()> task_;
  bool ended_ = false;
  std::thread thread_;
};

class Interpreter : WorkSteps, MemorySteps, RangeSteps, SessionSteps {
 public:
  Interpreter(Backend& backend, Bookkeeper& books, Features features, const std::string& folder)
      : WorkSteps(backend, books, features),
        MemorySteps(backend, books, *this),
        RangeSteps(books),
        SessionSteps(backend, books, *this, folder),
        gpu_(backend) {}

  void Run(const std::vector<Step>& steps) {
    for (auto first = steps.begin(); first != steps.end();) {
      const auto runs_alone = [](const Step& step) { return !step.racing; };
      const auto last = first->racing ? std::find_if(first, steps.end(), runs_alone) : first + 1;
      RunTogether({first, last});
      if (std::holds_alternative<step::EndThread>(first->action)) workers_.erase(first->thread);
      first = last;
    }
    SessionSteps::EndAll();
    RangeSteps::EndAll();
    for (auto& [thread, worker] : workers_) worker.Begin([this] { RangeSteps::EndAll(); }).get();
    for (int allocation = 0; allocation < kAllocationCount; ++allocation)
      Do(step::Free{allocation});
    for (int graph = 0; graph < kGraphCount; ++graph) Do(step::DestroyGraph{graph});
  }

 private:
  using MemorySteps::Do;
  using RangeSteps::Do;
  using SessionSteps::Do;
  using WorkSteps::Do;
  void Do(const step::EndThread&) { RangeSteps::EndAll(); }

  Worker& WorkerOf(int thread) {
    const auto [found, is_new] = workers_.try_emplace(thread);
    const auto enter = [this, thread = thread] {
      this_thread = thread;
      gpu_.EnterThread();
    };
    if (is_new) found->second.Begin(enter).get();
    return found->second;
  }

  void RunTogether(const std::vector<Step>& steps) {
    std::vector<std::future<void>> shares;
    for (int thread = kThreadCount - 1; thread >= 0; --thread) {
      const auto is_own = [thread](const Step& step) { return step.thread == thread; };
      if (std::none_of(steps.begin(), steps.end(), is_own)) continue;
      const auto share = [this, &steps, is_own] {
        for (const Step& step : steps) {
          if (is_own(step))
            std::visit([this](const auto& action) { this->Do(action); }, step.action);
        }
      };
      shares.push_back(thread == 0 ? std::async(std::launch::deferred, share)
                                   : WorkerOf(thread).Begin(share));
    }
    // Thread 0's share runs here, as it is waited for. All end before any error is passed on.
    std::for_each(shares.rbegin(), shares.rend(), [](std::future<void>& share) { share.wait(); });
    for (std::future<void>& share : shares) share.get();
  }

  Backend& gpu_;
  std::map<int, Worker> workers_;
};

}  // namespace

Ledger Interpret(const Program& program, Backend& backend, const std::string& folder) {
  // Unless a late program comes first, gpuprof is in the process before CUDA starts.
  static bool is_first = true;
  if (std::exchange(is_first, false) && !program.features[kLate]) std::ignore = Profile([] {});

  backend.Begin(program.features);
  Bookkeeper books;
  Interpreter(backend, books, program.features, folder).Run(program.steps);
  Ledger ledger = books.Edit([](Ledger& written) { return std::move(written); });
  Settle(ledger, backend);
  return ledger;
}

}  // namespace gpuprof::generator
