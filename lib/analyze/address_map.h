// The address space as stretches that each hold one value.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

namespace gpuprof::impl {

inline constexpr std::int64_t kPageBytes = 4096;
// The driver manages Unified Memory in aligned blocks of this size, and no migration crosses one.
inline constexpr std::int64_t kUmBlockBytes = 2 << 20;

inline std::uint64_t UmBlockOf(std::uint64_t address) { return address & ~(kUmBlockBytes - 1); }

// Every address holds T{} at first.
template <class T>
class AddressMap {
 public:
  void Set(std::uint64_t address, std::int64_t bytes, const T& value) {
    const std::uint64_t end = EndOf(address, bytes);
    if (end == address) return;
    const T beyond = At(end);
    from_.erase(from_.lower_bound(address), from_.upper_bound(end));
    from_[address] = value;
    from_[end] = beyond;
  }

  [[nodiscard]] const T& At(std::uint64_t address) const {
    return std::prev(from_.upper_bound(address))->second;
  }

  // Calls fn(value, address, bytes) for each stretch within these bytes, until it returns false.
  template <class F>
  void ForEach(std::uint64_t address, std::int64_t bytes, F fn) const {
    const std::uint64_t end = EndOf(address, bytes);
    for (auto next = from_.upper_bound(address); address < end; ++next) {
      const std::uint64_t stop = next == from_.end() ? end : std::min(end, next->first);
      const bool go_on =
          fn(std::prev(next)->second, address, static_cast<std::int64_t>(stop - address));
      if (!go_on || stop == end) return;
      address = stop;
    }
  }

 private:
  static std::uint64_t EndOf(std::uint64_t address, std::int64_t bytes) {
    return address + std::min(static_cast<std::uint64_t>(bytes), UINT64_MAX - address);
  }

  std::map<std::uint64_t, T> from_{{0, T{}}};
};

}  // namespace gpuprof::impl
