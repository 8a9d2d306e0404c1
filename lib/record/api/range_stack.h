// Push and pop, for the APIs that have no object to keep a range's id in.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <system_error>
#include <vector>

namespace gpuprof::impl {

// One thread's open ranges. Each key, such as an NVTX domain, has a stack of its own.
class RangeStack {
 public:
  // Unlike a thread_local object, it can still be used while the thread or the process exits.
  static RangeStack& OfThisThread() {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      const int error =
          pthread_key_create(&made, [](void* stack) { delete static_cast<RangeStack*>(stack); });
      if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_key_create");
      return made;
    }();
    if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new RangeStack);
    return *static_cast<RangeStack*>(pthread_getspecific(key));
  }

  using End = void (*)(std::uint64_t);

  // Both return the range's depth from 0, as NVTX does. A pop with no push returns -1.
  int Push(const void* key, std::uint64_t id, End end) {
    const auto below = Top(key);
    const int depth = below == entries_.rend() ? 0 : below->depth + 1;
    entries_.push_back({key, id, end, depth});
    return depth;
  }
  int Pop(const void* key) {
    const auto top = Top(key);
    if (top == entries_.rend()) return -1;
    const Entry entry = *top;
    entries_.erase(std::next(top).base());
    if (entry.id != 0) entry.end(entry.id);
    return entry.depth;
  }

 private:
  struct Entry {
    const void* key;
    std::uint64_t id;
    End end;
    int depth;
  };
  std::vector<Entry>::reverse_iterator Top(const void* key) {
    return std::find_if(entries_.rbegin(), entries_.rend(),
                        [&](const Entry& e) { return e.key == key; });
  }

  std::vector<Entry> entries_;
};

}  // namespace gpuprof::impl
