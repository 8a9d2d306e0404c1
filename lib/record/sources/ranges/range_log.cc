#include "lib/record/sources/ranges/range_log.h"

#include <cstring>
#include <new>

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMaxTextBytes = 16 << 10;
// An id is the thread's number above a count of its ranges. The top number is forked children's.
constexpr int kCountBits = 36;
constexpr std::uint64_t kThreadNumbers = (std::uint64_t{1} << (RangeLog::kIdBits - kCountBits)) - 2;

// An end is this alone. A beginning goes on with an Opening, its name and its domain, and declared
// work with a Declaration. Their sizes tell them apart.
struct LoggedRange {
  std::int64_t ticks;
  std::uint64_t id;
  std::uint64_t size;
};
struct Opening {
  std::int64_t number;
  std::uint64_t parent;
  std::uint16_t type, flags, name_size, domain_size;
};
struct Declaration {
  std::uint64_t amount;
  std::uint64_t type;
};
static_assert(sizeof(Declaration) < sizeof(Opening));
constexpr std::size_t kDeclarationBytes = sizeof(LoggedRange) + sizeof(Declaration);

// Names are short, and a call to memcpy would cost more than copying them does.
inline char* CopyText(std::string_view text, char* out) {
  const auto ends = [&](auto word) {
    const std::size_t last = text.size() - sizeof word;
    std::memcpy(out, text.data(), sizeof word);
    std::memcpy(out + last, text.data() + last, sizeof word);
  };
  if (text.size() >= 4 && text.size() <= 8) {
    ends(std::uint32_t{});
  } else if (text.size() > 8 && text.size() <= 16) {
    ends(std::uint64_t{});
  } else if (!text.empty()) {
    std::memcpy(out, text.data(), text.size());
  }
  return out + text.size();
}

// Returns how many bytes it read: it stops at an event that is too new to convert.
std::size_t ReadEvents(std::string_view events, std::uint32_t thread, const TickConverter& ticks,
                       RangeTable& table) {
  const std::int64_t until = ticks.latest().ticks;
  const auto event_at = [&](std::size_t at) {
    LoggedRange event{};
    if (at < events.size()) std::memcpy(&event, events.data() + at, sizeof event);
    return event;
  };
  std::size_t at = 0;
  while (at < events.size()) {
    const LoggedRange event = event_at(at);
    if (event.ticks > until) break;
    const char* rest = events.data() + at + sizeof event;
    at += event.size;
    if (event.size == sizeof event) {
      table.End(event.id, ticks.ToNs(event.ticks), thread);
      continue;
    }
    if (event.size == kDeclarationBytes) {
      Declaration declared{};
      std::memcpy(&declared, rest, sizeof declared);
      table.Declare(event.id, ticks.ToNs(event.ticks), static_cast<std::uint32_t>(declared.type),
                    declared.amount);
      continue;
    }
    Opening opening{};
    std::memcpy(&opening, rest, sizeof opening);
    const char* name = rest + sizeof opening;
    const RangeStart start{event.id,
                           ticks.ToNs(event.ticks),
                           thread,
                           opening.type,
                           opening.flags,
                           opening.number,
                           opening.parent,
                           {name + opening.name_size, opening.domain_size},
                           {name, opening.name_size}};
    // Most ranges have no children, and need not wait in the table for their end.
    const LoggedRange next = event_at(at);
    if (next.id == event.id && next.size == sizeof next && next.ticks <= until) {
      at += next.size;
      table.Write(start, ticks.ToNs(next.ticks));
    } else {
      table.Begin(start);
    }
  }
  return at;
}

}  // namespace

std::uint64_t RangeLog::Begin(const RangeSpec& range) noexcept {
  const std::string_view name = range.name.substr(0, kMaxTextBytes);
  const std::string_view domain = range.domain.substr(0, kMaxTextBytes);
  const std::size_t size =
      (sizeof(LoggedRange) + sizeof(Opening) + name.size() + domain.size() + 7) & ~std::size_t{7};
  auto* thread = logs_.Own();
  char* out = thread == nullptr ? nullptr : thread->log.Reserve(size);
  if (out == nullptr) return 0;
  // Built in place: a copy from the stack would stall on the narrower stores that made it.
  new (out + sizeof(LoggedRange)) Opening{range.number,
                                          range.parent,
                                          static_cast<std::uint16_t>(range.type),
                                          static_cast<std::uint16_t>(range.flags),
                                          static_cast<std::uint16_t>(name.size()),
                                          static_cast<std::uint16_t>(domain.size())};
  CopyText(domain, CopyText(name, out + sizeof(LoggedRange) + sizeof(Opening)));
  const std::uint64_t id =
      ((thread->number % kThreadNumbers + 1) << kCountBits) + ++thread->state.ranges;
  new (out) LoggedRange{clock_.Ticks(), id, size};
  thread->log.Commit(size);
  return id;
}

void RangeLog::End(std::uint64_t id) noexcept {
  const std::int64_t ticks = clock_.Ticks();
  auto* thread = logs_.Own();
  if (thread == nullptr) return;
  // An end is never refused, or its range would stay open.
  char* out = thread->log.Reserve(sizeof(LoggedRange), EventLog::Need::kEvenOverBudget);
  if (out == nullptr) return;
  new (out) LoggedRange{ticks, id, sizeof(LoggedRange)};
  thread->log.Commit(sizeof(LoggedRange));
}

void RangeLog::Declare(std::uint64_t id, std::uint32_t type, std::uint64_t amount) noexcept {
  auto* thread = logs_.Own();
  char* out = thread == nullptr ? nullptr : thread->log.Reserve(kDeclarationBytes);
  if (out == nullptr) return;
  new (out) LoggedRange{clock_.Ticks(), id, kDeclarationBytes};
  new (out + sizeof(LoggedRange)) Declaration{amount, type};
  thread->log.Commit(kDeclarationBytes);
}

void RangeLog::Drain(const TickConverter& ticks, ThreadNames& names, RangeTable& table) {
  logs_.Drain(names, [&](const auto& thread, std::string_view events) {
    return ReadEvents(events, thread.info.id, ticks, table);
  });
}

}  // namespace gpuprof::impl
