// The flat arrays that hold records.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace gpuprof::impl {

// Memory that grows without being copied once it is large, so that there are never two copies.
class GrowingMemory {
 public:
  GrowingMemory() = default;
  GrowingMemory(GrowingMemory&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        ready_(std::exchange(other.ready_, 0)),
        capacity_(std::exchange(other.capacity_, 0)) {}
  GrowingMemory& operator=(GrowingMemory&&) = delete;
  ~GrowingMemory();

  [[nodiscard]] void* data() const { return data_; }
  void Reserve(std::size_t bytes) {
    if (bytes > ready_) Grow(bytes);
  }

 private:
  void Grow(std::size_t bytes);

  void* data_ = nullptr;
  std::size_t ready_ = 0;
  std::size_t capacity_ = 0;
};

template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Array() = default;
  Array(Array&& other) noexcept
      : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}

  // Adds `count` elements, which the caller must fill.
  T* Extend(std::size_t count) {
    memory_.Reserve((size_ + count) * sizeof(T));
    return begin() + std::exchange(size_, size_ + count);
  }
  template <class F>
  void KeepIf(F keep) {
    size_ = static_cast<std::size_t>(
        std::remove_if(begin(), end(), [&](T& item) { return !keep(item); }) - begin());
  }
  template <class F>
  void Unique(F same) {
    size_ = static_cast<std::size_t>(std::unique(begin(), end(), same) - begin());
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t IndexOf(const T& item) const {
    return static_cast<std::size_t>(&item - begin());
  }
  const T& operator[](std::size_t index) const { return begin()[index]; }
  T* begin() { return static_cast<T*>(memory_.data()); }
  T* end() { return begin() + size_; }
  [[nodiscard]] const T* begin() const { return static_cast<const T*>(memory_.data()); }
  [[nodiscard]] const T* end() const { return begin() + size_; }

 private:
  GrowingMemory memory_;
  std::size_t size_ = 0;
};

// Linear for what CUPTI delivers: sorted runs, each of which overlaps only the last few.
template <class T, class Less>
void SortRuns(Array<T>& items, Less less) {
  constexpr std::ptrdiff_t kMovesPerItem = 16;
  std::ptrdiff_t budget = kMovesPerItem * (items.end() - items.begin());
  for (T* run = std::is_sorted_until(items.begin(), items.end(), less); run != items.end();) {
    T* run_end = std::is_sorted_until(run, items.end(), less);
    T* overlap = std::upper_bound(items.begin(), run, *run, less);
    if ((budget -= run_end - overlap) < 0) return std::sort(items.begin(), items.end(), less);
    std::inplace_merge(overlap, run, run_end, less);
    run = run_end;
  }
}

}  // namespace gpuprof::impl
