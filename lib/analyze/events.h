// Records as the summarizer holds them: small structs in flat arrays, with the rest in shared
// shapes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>

namespace gpuprof::impl {

inline constexpr std::uint32_t kNone = UINT32_MAX;
// Later times count as unknown, so that two can be added. Longer durations and larger sizes too, so
// that thousands can be.
inline constexpr std::int64_t kEndOfTime = (std::int64_t{1} << 62) - 1;
inline constexpr std::int64_t kMaxAmount = std::int64_t{1} << 52;

struct Event {
  std::int64_t start;  // 0 if unknown
  std::int64_t end;    // before `start` if either is unknown
  std::uint32_t correlation;
  std::uint32_t shape;

  [[nodiscard]] bool timed() const { return end >= start; }
  [[nodiscard]] std::int64_t duration() const { return timed() ? end - start : 0; }
  [[nodiscard]] std::int64_t midpoint() const { return start + duration() / 2; }
};

struct MemoryEvent : Event {
  std::uint64_t address;
  std::uint64_t value;

  // `value` as a size or a count.
  [[nodiscard]] std::int64_t amount() const {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(value, kMaxAmount));
  }
};

struct RangeEvent : Event {
  std::uint64_t id;
  std::uint64_t parent_id;  // of a range on another thread
  std::int64_t number;
  bool cut;  // it reaches past an edge of the recording, and is shortened to it
};

// A total that stops at the largest value instead of wrapping.
inline void AddTo(std::int64_t& total, std::int64_t amount) {
  if (__builtin_add_overflow(total, amount, &total)) total = INT64_MAX;
}

// A vector that grows with realloc, which remaps large arrays where std::vector would hold two
// copies.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Array() = default;
  Array(Array&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        capacity_(std::exchange(other.capacity_, 0)) {}
  Array& operator=(Array&&) = delete;
  ~Array() { std::free(data_); }

  // Adds `count` elements, which the caller must fill.
  T* Extend(std::size_t count) {
    if (size_ + count > capacity_) {
      const std::size_t capacity = std::max(size_ + count, capacity_ + capacity_ / 2 + 4);
      void* grown = std::realloc(data_, capacity * sizeof(T));
      if (grown == nullptr) throw std::bad_alloc();
      data_ = static_cast<T*>(grown);
      capacity_ = capacity;
    }
    return data_ + std::exchange(size_, size_ + count);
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
    return static_cast<std::size_t>(&item - data_);
  }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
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
