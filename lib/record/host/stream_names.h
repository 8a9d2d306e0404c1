// The names that the program has given to streams through NVTX, by their handles.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <string>

#include "lib/record/host/intern_set.h"

namespace gpuprof::impl {

// Thread-safe, and takes no lock. A name that it returns is kept for good.
class StreamNames {
 public:
  void Set(const void* stream, const char* name) {
    // A program that makes up a name for each request must not make this grow for ever.
    constexpr std::size_t kMaxKept = 1 << 16;
    if (texts_.size() >= kMaxKept || entries_.size() >= kMaxKept) return Forget(stream);
    entries_.Intern(Entry(stream))->name = texts_.Intern(name)->c_str();
  }
  // For a stream that is destroyed, since the next may get its handle.
  void Forget(const void* stream) const {
    if (const Entry* entry = entries_.Find(Entry(stream))) entry->name = nullptr;
  }
  // Null if it has none.
  [[nodiscard]] const char* Of(const void* stream) const {
    const Entry* entry = entries_.Find(Entry(stream));
    return entry == nullptr ? nullptr : entry->name.load();
  }
  // Calls fn(stream, name).
  template <class F>
  void ForEach(F fn) const {
    entries_.ForEach([&](const Entry& entry) {
      if (const char* name = entry.name) fn(entry.stream, name);
    });
  }

 private:
  struct Entry {
    explicit Entry(const void* handle) : stream(handle) {}
    Entry(Entry&& other) noexcept : stream(other.stream), name(other.name.load()) {}
    bool operator==(const Entry& other) const { return stream == other.stream; }
    struct Hash {
      std::size_t operator()(const Entry& entry) const {
        return std::hash<const void*>()(entry.stream) / alignof(std::max_align_t);
      }
    };

    const void* stream;
    mutable std::atomic<const char*> name{nullptr};
  };

  InternSet<Entry, Entry::Hash, 256> entries_;
  InternSet<std::string, std::hash<std::string>, 256> texts_;
};

}  // namespace gpuprof::impl
