#include "lib/record/sources/ranges/range_log.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMaxTextBytes = 16 << 10;
constexpr std::size_t kBlockBytes = 64 << 10;
constexpr int kMaxFullBlocks = 512;
constexpr int kWakeEveryBlocks = 8;
constexpr std::size_t kMaxSpareBlocks = 128;
constexpr int kIdCounterBits = 36;

// An end is this alone. A beginning goes on with an Opening, its name and its domain.
struct Event {
  std::int64_t ticks;
  std::uint64_t id;
  std::uint64_t size;
};
struct Opening {
  std::int64_t number;
  std::uint64_t parent;
  std::uint16_t type, flags, name_size, domain_size;
};

struct Block {
  std::atomic<std::size_t> used{0};
  std::atomic<Block*> next{nullptr};  // set once `used` is final
  alignas(8) char bytes[kBlockBytes];
};

struct Log {
  // Its thread's.
  Block* tail = nullptr;
  std::uint64_t last_id = 0;
  // The reader's, on another cache line.
  alignas(64) Block* head = nullptr;
  std::size_t consumed = 0;
  ThreadInfo thread;
  std::atomic<bool> retired{false};
};

struct Registry {
  std::mutex mutex;
  std::vector<Log*> logs;
  std::vector<Block*> spare;
  std::vector<ThreadInfo> new_threads;
  std::uint64_t logs_made = 0;
  pthread_key_t exit_key{};
};

std::atomic<int> full_blocks{0};
std::atomic<std::uint64_t> lost{0};
std::atomic<void (*)()> waker{nullptr};
thread_local Log* own_log = nullptr;

Registry& TheRegistry() {
  static Registry* const registry = [] {
    auto* made = new Registry;
    pthread_key_create(&made->exit_key, [](void* log) {
      own_log = nullptr;
      static_cast<Log*>(log)->retired = true;
    });
    // A child that is forked before CUDA starts may yet record, and begins with no logs.
    pthread_atfork([] { TheRegistry().mutex.lock(); }, [] { TheRegistry().mutex.unlock(); },
                   [] {
                     TheRegistry().logs.clear();
                     TheRegistry().new_threads.clear();
                     own_log = nullptr;
                     full_blocks = 0;
                     TheRegistry().mutex.unlock();
                   });
    return made;
  }();
  return *registry;
}

Block* TakeBlock() {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  if (registry.spare.empty()) return new Block;
  Block* block = registry.spare.back();
  registry.spare.pop_back();
  return block;
}

void GiveBlock(Block* block) {
  block->used = 0;
  block->next = nullptr;
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  if (registry.spare.size() < kMaxSpareBlocks) return registry.spare.push_back(block);
  delete block;
}

Log* MakeLog() {
  char name[16] = {};
  pthread_getname_np(pthread_self(), name, sizeof name);
  auto* log = new Log;
  log->thread = {static_cast<std::uint32_t>(gettid()), name};
  log->head = log->tail = TakeBlock();
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  log->last_id = (registry.logs_made++ % ((1 << 24) - 1) + 1) << kIdCounterBits;
  registry.logs.push_back(log);
  registry.new_threads.push_back(log->thread);
  pthread_setspecific(registry.exit_key, log);
  return log;
}

// Gives this thread a log with an empty block. An end is never refused: its range would stay open.
[[gnu::noinline]] Log* Grow(bool is_end) noexcept {
  try {
    if (own_log == nullptr) return own_log = MakeLog();
    if (!is_end && full_blocks >= kMaxFullBlocks) return nullptr;
    Block* block = TakeBlock();
    std::exchange(own_log->tail, block)->next.store(block, std::memory_order_release);
    const auto wake = waker.load();
    if (++full_blocks % kWakeEveryBlocks == 0 && wake != nullptr) wake();
    return own_log;
  } catch (const std::exception&) {
    return nullptr;
  }
}

inline Log* LogWithRoom(std::size_t size, bool is_end) {
  Log* log = own_log;
  if (log != nullptr && log->tail->used.load(std::memory_order_relaxed) + size <= kBlockBytes)
    return log;
  log = Grow(is_end);
  if (log == nullptr) ++lost;
  return log;
}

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

// Returns false once it meets an event that is too new.
bool DrainBlock(Log& log, std::size_t used, std::int64_t until_ticks, const TickConverter& clock,
                RangeTable& table) {
  const auto event_at = [&](std::size_t at) {
    Event event{};
    std::memcpy(&event, log.head->bytes + at, sizeof event);
    return event;
  };
  while (log.consumed < used) {
    const Event event = event_at(log.consumed);
    if (event.ticks > until_ticks) return false;
    const char* rest = log.head->bytes + log.consumed + sizeof event;
    log.consumed += event.size;
    if (event.size == sizeof event) {
      table.End(event.id, clock.ToNs(event.ticks), log.thread.id);
      continue;
    }
    Opening opening{};
    std::memcpy(&opening, rest, sizeof opening);
    const char* name = rest + sizeof opening;
    const RangeStart start{event.id,
                           clock.ToNs(event.ticks),
                           log.thread.id,
                           opening.type,
                           opening.flags,
                           opening.number,
                           opening.parent,
                           {name + opening.name_size, opening.domain_size},
                           {name, opening.name_size}};
    // Most ranges have no children, and need not wait in the table for their end.
    const Event next = log.consumed < used ? event_at(log.consumed) : Event{};
    if (next.id == event.id && next.ticks <= until_ticks) {
      log.consumed += next.size;
      table.Write(start, clock.ToNs(next.ticks));
    } else {
      table.Begin(start);
    }
  }
  return true;
}

// Returns whether the log is now empty.
bool DrainLog(Log& log, std::int64_t until_ticks, const TickConverter& clock, RangeTable& table) {
  while (true) {
    Block* next = log.head->next.load(std::memory_order_acquire);
    if (!DrainBlock(log, log.head->used.load(std::memory_order_acquire), until_ticks, clock, table))
      return false;
    if (next == nullptr) return true;
    GiveBlock(std::exchange(log.head, next));
    log.consumed = 0;
    --full_blocks;
  }
}

}  // namespace

std::uint64_t LogRangeBegin(const RangeSpec& range) noexcept {
  const std::string_view name = range.name.substr(0, kMaxTextBytes);
  const std::string_view domain = range.domain.substr(0, kMaxTextBytes);
  const std::size_t size =
      (sizeof(Event) + sizeof(Opening) + name.size() + domain.size() + 7) & ~std::size_t{7};
  Log* log = LogWithRoom(size, false);
  if (log == nullptr) return 0;
  const std::size_t used = log->tail->used.load(std::memory_order_relaxed);
  char* out = log->tail->bytes + used;
  // Built in place: a copy from the stack would stall on the narrower stores that made it.
  new (out + sizeof(Event)) Opening{range.number,
                                    range.parent,
                                    static_cast<std::uint16_t>(range.type),
                                    static_cast<std::uint16_t>(range.flags),
                                    static_cast<std::uint16_t>(name.size()),
                                    static_cast<std::uint16_t>(domain.size())};
  CopyText(domain, CopyText(name, out + sizeof(Event) + sizeof(Opening)));
  const std::uint64_t id = ++log->last_id;
  new (out) Event{Ticks(), id, size};
  log->tail->used.store(used + size, std::memory_order_release);
  return id;
}

void LogRangeEnd(std::uint64_t id) noexcept {
  const std::int64_t ticks = Ticks();
  Log* log = LogWithRoom(sizeof(Event), true);
  if (log == nullptr) return;
  const std::size_t used = log->tail->used.load(std::memory_order_relaxed);
  new (log->tail->bytes + used) Event{ticks, id, sizeof(Event)};
  log->tail->used.store(used + sizeof(Event), std::memory_order_release);
}

void SetRangeLogWaker(void (*wake)()) { waker = wake; }

RangeLogNews DrainRangeLogs(std::int64_t until_ticks, const TickConverter& clock,
                            RangeTable& table) {
  Registry& registry = TheRegistry();
  std::unique_lock lock(registry.mutex);
  RangeLogNews news{lost.exchange(0), std::exchange(registry.new_threads, {})};
  const std::vector<Log*> logs = registry.logs;
  lock.unlock();
  for (Log* log : logs) {
    const bool retired = log->retired;
    if (!DrainLog(*log, until_ticks, clock, table) || !retired) continue;
    GiveBlock(log->head);
    lock.lock();
    registry.logs.erase(std::find(registry.logs.begin(), registry.logs.end(), log));
    lock.unlock();
    delete log;
  }
  return news;
}

}  // namespace gpuprof::impl
