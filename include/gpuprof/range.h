// Names for spans of time and for memory.
//
//   gpuprof::NameMemory(weights, bytes, "weights");
//   for (int i = 0; i < steps; ++i) {
//     gpuprof::Range step("step", i);
//     pool.Run([token = step.Token()] { gpuprof::Range load("load", token); Load(); });
//   }
//
// GPU work belongs to the ranges that were open on the thread that launched it, whenever it runs.
// A Range that begins while no Session is open is not recorded; it becomes an NVTX range if a tool
// listens. Both are thread-safe, and compile to nothing with GPUPROF_DISABLE defined.
#pragma once

#include <gpuprof/version.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gpuprof {
namespace internal {

// Zero while neither a Session nor an NVTX tool wants ranges.
GPUPROF_API extern std::atomic<bool> ranges_wanted;
GPUPROF_API std::uint64_t BeginRange(std::string_view name, const std::int64_t* number,
                                     std::uint64_t parent) noexcept;
GPUPROF_API void EndRange(std::uint64_t id) noexcept;
GPUPROF_API void DeclareWork(std::uint64_t id, bool flops, double amount) noexcept;

}  // namespace internal

#ifdef GPUPROF_DISABLE
inline namespace disabled {
#endif

// Stands for a Range on another thread. It may outlive the Range.
class RangeToken {
 private:
  friend class Range;
  std::uint64_t id_ = 0;
};

// Open from construction to destruction. Its name is copied, up to 16 KiB.
class Range {
 public:
  [[nodiscard]] explicit Range(std::string_view name) : id_(Begin(name, nullptr, 0)) {}
  // With a number, such as a step or a request id.
  [[nodiscard]] Range(std::string_view name, std::int64_t number) : id_(Begin(name, &number, 0)) {}
  // As a child of a range on another thread, which then owns this one's work too.
  [[nodiscard]] Range(std::string_view name, RangeToken parent)
      : id_(Begin(name, nullptr, parent.id_)) {}
  [[nodiscard]] Range(std::string_view name, std::int64_t number, RangeToken parent)
      : id_(Begin(name, &number, parent.id_)) {}
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() { End(id_); }

  [[nodiscard]] RangeToken Token() const {
    RangeToken token;
    token.id_ = id_;
    return token;
  }

  // What the GPU work launched in this range must read and write, and compute. That gives its
  // Bandwidth() and FlopRate(), and the report range_rates. Repeated calls add up.
  void DeclareBytes(std::size_t bytes) const { Declare(id_, false, static_cast<double>(bytes)); }
  void DeclareFlops(double flops) const { Declare(id_, true, flops); }

 private:
#ifdef GPUPROF_DISABLE
  static std::uint64_t Begin(std::string_view, const std::int64_t*, std::uint64_t) { return 0; }
  static void End(std::uint64_t) {}
  static void Declare(std::uint64_t, bool, double) {}
#else
  static std::uint64_t Begin(std::string_view name, const std::int64_t* number,
                             std::uint64_t parent) {
    if (!internal::ranges_wanted.load(std::memory_order_relaxed)) return 0;
    return internal::BeginRange(name, number, parent);
  }
  static void End(std::uint64_t id) {
    if (id != 0) internal::EndRange(id);
  }
  static void Declare(std::uint64_t id, bool flops, double amount) {
    if (id != 0) internal::DeclareWork(id, flops, amount);
  }
#endif

  std::uint64_t id_;
};

#ifdef GPUPROF_DISABLE
inline void NameMemory(const void*, std::size_t, std::string_view) {}
}  // namespace disabled
#else
// Labels an allocation, or a part of one, for reports and for `.Of(label)`. It also works before
// Start. The label lasts until these bytes are labelled again or a Session sees them allocated
// anew; an empty label removes it.
GPUPROF_API void NameMemory(const void* ptr, std::size_t bytes, std::string_view label) noexcept;
#endif

}  // namespace gpuprof
