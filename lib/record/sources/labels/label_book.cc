#include "lib/record/sources/labels/label_book.h"

#include <gpuprof/range.h>
#include <pthread.h>

#include <utility>

#include "lib/base/guard.h"
#include "lib/record/host/clock.h"
#include "lib/record/session/bridge.h"

namespace gpuprof {
namespace impl {
namespace {
constexpr std::size_t kMaxLabels = 1 << 16;
constexpr std::size_t kMaxLabelBytes = 1024;
}  // namespace

Labels& Labels::Get() {
  static Labels* const labels = [] {
    const auto unlock = [] { Get().mutex_.unlock(); };
    pthread_atfork([] { Get().mutex_.lock(); }, unlock, unlock);
    return new Labels;
  }();
  return *labels;
}

void Labels::Name(std::uint64_t address, std::uint64_t bytes, std::string_view label) {
  const Label fresh{address, bytes, std::string(label.substr(0, kMaxLabelBytes)),
                    ClockNs(CLOCK_REALTIME)};
  const std::lock_guard lock(mutex_);
  // Labels that it covers only in part stay; the reader lets the newest win.
  for (auto old = standing_.lower_bound(address);
       old != standing_.end() && old->first - address < bytes;) {
    old =
        old->second.bytes <= bytes - (old->first - address) ? standing_.erase(old) : std::next(old);
  }
  if (!label.empty() && standing_.size() < kMaxLabels) standing_.emplace(address, fresh);
  if (recording_ && unwritten_.size() < 4 * kMaxLabels) unwritten_.push_back(fresh);
  overflowed_ |= standing_.size() >= kMaxLabels || unwritten_.size() >= 4 * kMaxLabels;
}

void Labels::SetRecording(bool on) {
  const std::lock_guard lock(mutex_);
  recording_ = on;
  if (!on) unwritten_.clear();
}

void Labels::RepeatAll() {
  const std::lock_guard lock(mutex_);
  for (const auto& [address, label] : standing_) unwritten_.push_back(label);
}

bool Labels::Write(ChunkBuilder& chunks, std::int64_t wall_minus_clock_ns) {
  std::unique_lock lock(mutex_);
  const std::vector<Label> labels = std::exchange(unwritten_, {});
  const bool overflowed = std::exchange(overflowed_, false);
  lock.unlock();
  for (const Label& label : labels) {
    Shape shape;
    shape.name = chunks.Name(label.text);
    const std::int64_t time = label.wall_ns - wall_minus_clock_ns;
    chunks.Add(Kind::kLabel, shape, {time, time, 0, label.address, label.bytes});
  }
  return overflowed;
}

}  // namespace impl

void NameMemory(const void* ptr, std::size_t bytes, std::string_view label) noexcept {
  if (ptr == nullptr || bytes == 0) return;
  impl::Quietly([&] {
    impl::Labels::Get().Name(reinterpret_cast<std::uintptr_t>(ptr), bytes, label);
    impl::ShareLabel(ptr, bytes, label);
  });
}

}  // namespace gpuprof
