// A thread named "loader", such as a framework's data pipeline has. It lasts as long as the
// process.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

class Loader {
 public:
  // Returns once the thread has run the task.
  static void Run(std::function<void()> task) {
    static Loader& loader = *new Loader;
    std::unique_lock<std::mutex> lock(loader.mutex_);
    loader.task_ = std::move(task);
    loader.changed_.notify_all();
    loader.changed_.wait(lock, [] { return !loader.task_; });
  }

 private:
  Loader() {
    std::thread([this] { Serve(); }).detach();
  }

  void Serve() {
    pthread_setname_np(pthread_self(), "loader");
    std::unique_lock<std::mutex> lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return task_ != nullptr; });
      std::exchange(task_, nullptr)();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> task_;
};
