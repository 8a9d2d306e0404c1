#include "tests/generator/ledger.h"

#include <algorithm>
#include <chrono>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/expect/vocabulary.h"

namespace gpuprof::generator {
namespace {

using absl::StrAppend;
using absl::StrCat;

class Clock {
 public:
  explicit Clock(const Ledger& ledger) {
    for (const Entry& entry : ledger.entries)
      origin_ns_ = std::min(origin_ns_, entry.call.before_ns);
    for (const RangeEntry& range : ledger.ranges)
      origin_ns_ = std::min(origin_ns_, range.open.begin.before_ns);
    for (const Period& session : ledger.sessions)
      origin_ns_ = std::min(origin_ns_, session.begin.before_ns);
  }

  [[nodiscard]] std::string Text(Moment moment) const {
    if (moment.before_ns == kNever) return "never";
    return StrCat((moment.before_ns - origin_ns_) / 1000, "..",
                  (moment.after_ns - origin_ns_) / 1000, " us");
  }
  [[nodiscard]] std::string Text(Period period) const {
    return StrCat("from ", Text(period.begin), " to ", Text(period.end));
  }

 private:
  std::int64_t origin_ns_ = kNever;
};

std::string TextOf(const Entry& entry, const Clock& clock) {
  std::string text =
      StrCat(clock.Text(entry.call), ", thread ", entry.thread, ": ", TextOf(entry.count), " ",
             impl::SpecOf(entry.subject).word, "(", entry.name, NameOf(entry.direction), ")");
  if (entry.bytes.high > 0) StrAppend(&text, ", ", TextOf(entry.bytes), " B");
  if (entry.stream != Entry::kAnyStream) StrAppend(&text, ", stream ", entry.stream);
  if (!entry.label.empty()) StrAppend(&text, ", of ", entry.label);
  if (entry.subject == Subject::kAllocations) StrAppend(&text, ", freed ", clock.Text(entry.freed));
  if (entry.launch) {
    StrAppend(&text, ", registers ", TextOf(entry.registers), ", occupancy ",
              TextOf(entry.occupancy));
  }
  return text;
}

}  // namespace

std::int64_t NowNs() {
  static std::mutex mutex;
  static std::int64_t last_ns = 0;
  const std::lock_guard lock(mutex);
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  last_ns = std::max<std::int64_t>(last_ns + 1, now.count());
  return last_ns;
}

std::string Miscounts(const Ledger& ledger) {
  std::string text;
  for (int kernel = 0; kernel < kKernelCount; ++kernel) {
    const std::string name = NameOf(static_cast<Kernel>(kernel));
    double due = 0;
    for (const Entry& entry : ledger.entries)
      due += entry.subject == Subject::kKernels && entry.name == name ? entry.count.low : 0;
    if (due != ledger.counted[kernel])
      StrAppend(&text, name, " ran ", ledger.counted[kernel], " times, and not ", due, ".\n");
  }
  return text;
}

std::string TextOf(Interval interval) {
  if (interval.low == interval.high) return absl::StrFormat("%.12g", interval.low);
  return absl::StrFormat("%.12g to %.12g", interval.low, interval.high);
}

std::string TextOf(const Ledger& ledger) {
  const Clock clock(ledger);
  std::string text;
  for (const Recording& recording : ledger.recordings) {
    for (const Period& window : recording.windows)
      StrAppend(&text, "  ", recording.title, ": ", clock.Text(window), "\n");
  }
  for (std::size_t i = 0; i < ledger.streams.size(); ++i) {
    StrAppend(&text, "  stream ", i, ": CUDA's id ", ledger.streams[i].id, ", grid height ",
              TagOf(static_cast<int>(i)), "\n");
  }
  for (std::size_t i = 0; i < ledger.ranges.size(); ++i) {
    const RangeEntry& range = ledger.ranges[i];
    StrAppend(&text, "  range ", i, " ", range.name, ", thread ", range.thread, ": ",
              clock.Text(range.open), range.parent < 0 ? "" : StrCat(", child of ", range.parent),
              range.roams ? ", ended elsewhere\n" : "\n");
  }
  for (const Entry& entry : ledger.entries) StrAppend(&text, "  ", TextOf(entry, clock), "\n");
  return text;
}

}  // namespace gpuprof::generator
