#include "lib/record/sources/ranges/child_ranges.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace gpuprof::impl {
namespace {

// The ids that RangeLog leaves free.
constexpr std::uint64_t kFirstId =
    (std::uint64_t{1} << RangeLog::kIdBits) - (std::uint64_t{1} << 36);

// Each stands alone, so a child that is killed in mid-write holds up no other.
struct Slot {
  enum State : std::uint32_t { kFree, kWriting, kFull };
  std::atomic<State> state;
  std::uint32_t thread;
  std::int64_t ticks;
  std::uint64_t id;
  std::int64_t number;
  bool begins;
  std::uint8_t type, flags, name_size, domain_size;
  std::array<char, 219> text;
};

void Read(const Slot& slot, const TickConverter& ticks, RangeTable& table) {
  const std::int64_t time_ns = ticks.ToNs(slot.ticks);
  if (!slot.begins) return table.End(slot.id, time_ns, slot.thread);
  const std::string_view text(slot.text.data(), slot.text.size());
  table.Begin({slot.id, time_ns, slot.thread, slot.type, slot.flags, slot.number, 0,
               text.substr(std::min<std::size_t>(slot.name_size, text.size()), slot.domain_size),
               text.substr(0, slot.name_size)});
}

}  // namespace

// Fresh pages are zero, which is how it begins, and cost nothing until a child writes to them.
struct ChildRanges::Mailbox {
  std::atomic<std::uint64_t> ranges, posts, unread, lost, cuda_children, unrecorded;
  std::array<Slot, 16384> slots;
};

ChildRanges::~ChildRanges() {
  if (mailbox_ != nullptr) munmap(mailbox_, sizeof(Mailbox));
}

void ChildRanges::Share() {
  if (mailbox_ != nullptr && !inherited_) return;
  if (mailbox_ != nullptr) mailbox_.load()->unrecorded -= own_unrecorded_.exchange(0);
  void* pages =
      mmap(nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  inherited_ = false;
  mailbox_ = pages == MAP_FAILED ? nullptr : static_cast<Mailbox*>(pages);
}

void ChildRanges::OnForkInChild() {
  inherited_ = true;
  own_unrecorded_ = 0;
}

bool ChildRanges::Post(std::uint64_t id, const RangeSpec* range) noexcept {
  Mailbox& mailbox = *mailbox_;
  Slot& slot = mailbox.slots[mailbox.posts++ % mailbox.slots.size()];
  const bool fits =
      range == nullptr || range->name.size() + range->domain.size() <= slot.text.size();
  Slot::State free = Slot::kFree;
  if (!fits || !slot.state.compare_exchange_strong(free, Slot::kWriting)) {
    ++mailbox.lost;
    return false;
  }
  slot.thread = static_cast<std::uint32_t>(gettid());
  slot.ticks = clock_.Ticks();
  slot.id = id;
  slot.begins = range != nullptr;
  if (range != nullptr) {
    slot.number = range->number;
    slot.type = static_cast<std::uint8_t>(range->type);
    slot.flags = static_cast<std::uint8_t>(range->flags);
    slot.name_size = static_cast<std::uint8_t>(range->name.size());
    slot.domain_size = static_cast<std::uint8_t>(range->domain.size());
    std::copy(range->domain.begin(), range->domain.end(),
              std::copy(range->name.begin(), range->name.end(), slot.text.begin()));
  }
  ++mailbox.unread;
  slot.state = Slot::kFull;
  return true;
}

std::uint64_t ChildRanges::Begin(const RangeSpec& range) noexcept {
  if (mailbox_ == nullptr) return 0;
  const std::uint64_t id = kFirstId + mailbox_.load()->ranges++;
  return Post(id, &range) ? id : 0;
}

// A range that was open at the fork is the parent's to end.
void ChildRanges::End(std::uint64_t id) noexcept {
  if (mailbox_ != nullptr && id >= kFirstId) Post(id, nullptr);
}

void ChildRanges::NoteCudaStart() noexcept {
  if (mailbox_ != nullptr) ++mailbox_.load()->cuda_children;
}

void ChildRanges::NoteUnrecorded() noexcept {
  if (!inherited_.load(std::memory_order_relaxed) || mailbox_ == nullptr) return;
  ++own_unrecorded_;
  ++mailbox_.load()->unrecorded;
}

ChildRanges::Missing ChildRanges::Drain(const TickConverter& ticks, RangeTable& table) {
  if (mailbox_ == nullptr) return {};
  Mailbox& mailbox = *mailbox_;
  const std::size_t used = std::min<std::uint64_t>(mailbox.posts, mailbox.slots.size());
  for (std::size_t i = 0; i < used && mailbox.unread > 0; ++i) {
    Slot& slot = mailbox.slots[i];
    if (slot.state != Slot::kFull) continue;
    Read(slot, ticks, table);
    --mailbox.unread;
    slot.state = Slot::kFree;
  }
  return {mailbox.lost.exchange(0), mailbox.cuda_children.exchange(0)};
}

std::uint64_t ChildRanges::Unrecorded() const {
  return mailbox_ == nullptr ? 0 : mailbox_.load()->unrecorded.load();
}

}  // namespace gpuprof::impl
