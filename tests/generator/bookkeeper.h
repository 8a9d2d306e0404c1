// Writes a ledger, for any number of threads.
#pragma once

#include <unistd.h>

#include <mutex>
#include <string>
#include <utility>

#include "tests/generator/ledger.h"

namespace gpuprof::generator {

// The number of the program's thread that this is.
inline thread_local int this_thread = 0;

class Bookkeeper {
 public:
  template <class F>
  auto Edit(F edit) {
    const std::lock_guard lock(mutex_);
    return edit(ledger_);
  }

  // Returns the entry's index.
  std::size_t Add(Entry entry) {
    return Edit([&](Ledger& ledger) {
      ledger.entries.push_back(std::move(entry));
      return ledger.entries.size() - 1;
    });
  }

  static Entry Begin(Subject subject, Moment call, Interval count = Exactly(1)) {
    Entry entry;
    entry.subject = subject;
    entry.thread = this_thread;
    entry.thread_id = gettid();
    entry.call = call;
    entry.count = count;
    return entry;
  }

  void AddCall(std::string name, Moment call, int times = 1) {
    Entry entry = Begin(Subject::kApiCalls, call, Exactly(times));
    entry.name = std::move(name);
    Add(std::move(entry));
  }
  // No query names these, since the ledger lacks the calls of that name that succeed.
  void AddFailedCalls(Moment call, int times) {
    Entry entry = Begin(Subject::kApiCalls, call, Exactly(times));
    entry.name = "a refused launch";
    entry.failed = true;
    Add(std::move(entry));
  }
  // Calls that make the host wait for the GPU.
  void AddWaits(Moment call, Interval count = Exactly(1)) {
    Add(Begin(Subject::kSyncs, call, count));
  }

 private:
  std::mutex mutex_;
  Ledger ledger_;
};

}  // namespace gpuprof::generator
