// The NVTX ranges of forked children, such as a data loader's workers. A child has none of the
// recorder's threads and may end with _exit, so it leaves its events in memory that it shares with
// its parent.
#pragma once

#include <atomic>
#include <cstdint>

#include "lib/format/range_table.h"
#include "lib/record/host/clock.h"
#include "lib/record/sources/ranges/range_log.h"

namespace gpuprof::impl {

// Thread-safe and free of locks, but for Drain, which is for one thread at a time.
class ChildRanges {
 public:
  struct Missing {
    std::uint64_t ranges = 0;         // that did not fit
    std::uint64_t cuda_children = 0;  // that started CUDA, and could not record it
  };

  explicit ChildRanges(const Clock& clock) : clock_(clock) {}
  ChildRanges(const ChildRanges&) = delete;
  ChildRanges& operator=(const ChildRanges&) = delete;
  ~ChildRanges();

  // In the parent, before it forks. In a child, this makes it a parent that records for itself.
  void Share();
  // False if there was no memory for that.
  [[nodiscard]] bool shared() const { return mailbox_ != nullptr; }
  void OnForkInChild();

  // In a child that cannot record. Begin returns the range's id, or 0.
  std::uint64_t Begin(const RangeSpec& range) noexcept;
  void End(std::uint64_t id) noexcept;
  void NoteCudaStart() noexcept;
  // In a child that may yet record its ranges itself, if it starts CUDA.
  void NoteUnrecorded() noexcept;

  // In the parent. Returns what went missing since the last call.
  Missing Drain(const TickConverter& ticks, RangeTable& table);
  // How many ranges lie in children that have not begun to record.
  [[nodiscard]] std::uint64_t Unrecorded() const;

 private:
  struct Mailbox;
  bool Post(std::uint64_t id, const RangeSpec* range) noexcept;

  const Clock& clock_;
  std::atomic<Mailbox*> mailbox_{nullptr};
  std::atomic<bool> inherited_{false};
  std::atomic<std::uint64_t> own_unrecorded_{0};
};

}  // namespace gpuprof::impl
