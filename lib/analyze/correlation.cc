// CUPTI's correlation ids have 32 bits, and calls that are not recorded use them up too. In a long
// run they wrap and come again, while the summarizer needs them unique and in order of time.
// They may also begin again each time that a sampled window attaches.

#include <algorithm>
#include <numeric>
#include <vector>

#include "lib/analyze/assemble.h"
#include "lib/analyze/attachments.h"

namespace gpuprof::impl {
namespace {

// A thread may be held up between taking its id and reading the clock, but not for this long.
constexpr std::int64_t kMaxDisorderNs = 10000000000;
// A record may be stamped this long before its call.
constexpr std::int64_t kMaxSkewNs = 1000000;

// Calls that share an id are one call if they lie inside each other.
bool IsInside(const Event& call, const Event& outer) {
  return call.correlation == outer.correlation && (!outer.timed() || call.start <= outer.end);
}

bool WrapsOrRepeats(const Array<Event>& calls, const Attachments& attachments) {
  const Event* outer = nullptr;
  for (const Event& call : calls) {
    if (call.correlation == 0 || !call.timed()) continue;
    if (outer != nullptr) {
      if (IsInside(call, *outer)) continue;
      const std::uint32_t step = call.correlation - outer->correlation;
      const std::int64_t back_ns = outer->start - call.end;
      const bool wraps = back_ns > (step >= 1U << 31 ? 0 : kMaxDisorderNs);
      const bool began_again =
          back_ns > 0 && attachments.By(call.end) < attachments.By(outer->start);
      if (step == 0 || wraps || began_again) return true;
    }
    outer = &call;
  }
  return false;
}

struct Use {
  std::uint32_t old_id;
  std::int64_t start;
  std::uint32_t new_id;
};

struct NewIds {
  std::vector<Use> uses;  // by old id and time
  // By Attachments::By: an id that no call has, just before those of that attachment.
  std::vector<std::uint32_t> spare = {0};
};

NewIds RenumberCalls(Array<Event>& calls, const Attachments& attachments) {
  NewIds ids;
  std::vector<Use>& uses = ids.uses;
  std::vector<std::size_t> use_of_call;
  const Event* outer = nullptr;
  for (const Event& call : calls) {
    if (outer == nullptr || !IsInside(call, *outer)) {
      outer = &call;
      uses.push_back({call.correlation, call.start, 0});
    }
    use_of_call.push_back(uses.size() - 1);
  }
  std::vector<std::size_t> by_time(uses.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  std::stable_sort(by_time.begin(), by_time.end(),
                   [&](std::size_t a, std::size_t b) { return uses[a].start < uses[b].start; });
  std::uint32_t id = 0;
  for (const std::size_t use : by_time) {
    while (ids.spare.size() <= attachments.By(uses[use].start)) ids.spare.push_back(++id);
    uses[use].new_id = ++id;
  }
  while (ids.spare.size() <= attachments.By(kEndOfTime)) ids.spare.push_back(++id);
  for (Event& call : calls) call.correlation = uses[use_of_call[calls.IndexOf(call)]].new_id;
  return ids;
}

// That of the last call with the record's id that came before it, or 0 if the trace cannot tell.
std::uint32_t NewId(const NewIds& ids, const Attachments& attachments, const Event& record) {
  const std::vector<Use>& uses = ids.uses;
  if (record.correlation == 0) return 0;
  const auto first = std::partition_point(
      uses.begin(), uses.end(), [&](const Use& use) { return use.old_id < record.correlation; });
  const auto end = std::partition_point(
      first, uses.end(), [&](const Use& use) { return use.old_id == record.correlation; });
  if (record.start == 0) return end - first == 1 ? first->new_id : 0;
  const auto next =
      std::partition_point(first, end, [&](const Use& use) { return use.start <= record.start; });
  const std::size_t attachment = attachments.By(record.start);
  const bool has_last = next != first && attachments.By((next - 1)->start) == attachment;
  const std::int64_t since_last = has_last ? record.start - (next - 1)->start : kEndOfTime;
  // Or of the next, if that is so much nearer that the clocks must be at fault.
  const bool has_next = next != end && attachments.By(next->start) == attachment;
  if (has_next && next->start - record.start < std::min(kMaxSkewNs, since_last / 16))
    return next->new_id;
  return has_last ? (next - 1)->new_id : ids.spare[attachment];
}

}  // namespace

bool RenumberCorrelations(Process& process, bool ids_repeat) {
  const Attachments attachments(process);
  if (!ids_repeat && !WrapsOrRepeats(process.calls, attachments)) return false;
  const NewIds ids = RenumberCalls(process.calls, attachments);
  for (const KindRow& row : kKindTable) {
    if (row.join != Join::kByCall) continue;
    WithRecords(process, row.kind, [&](auto& records) {
      for (Event& record : records) record.correlation = NewId(ids, attachments, record);
    });
  }
  if (!attachments.empty()) return true;
  process.windows.front().Add(
      {Bit(Source::kAttribution), CoverageState::kComplete,
       "Correlation ids wrapped or came twice, so they are numbered anew in order of time."});
  return true;
}

}  // namespace gpuprof::impl
