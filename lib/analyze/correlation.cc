// CUPTI's correlation ids have 32 bits, and calls that are not recorded use them up too. In a long
// run they wrap and come again, while the summarizer needs them unique and in order of time.

#include <algorithm>
#include <numeric>
#include <vector>

#include "lib/analyze/assemble.h"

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

bool WrapsOrRepeats(const Array<Event>& calls) {
  const Event* outer = nullptr;
  for (const Event& call : calls) {
    if (call.correlation == 0 || !call.timed()) continue;
    if (outer != nullptr) {
      if (IsInside(call, *outer)) continue;
      const std::uint32_t step = call.correlation - outer->correlation;
      const std::int64_t back_ns = outer->start - call.end;
      const bool wraps = back_ns > (step >= 1U << 31 ? 0 : kMaxDisorderNs);
      if (step == 0 || wraps) return true;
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

// Gives the calls new ids, and returns them by old id and time.
std::vector<Use> RenumberCalls(Array<Event>& calls) {
  std::vector<Use> uses;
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
  for (const std::size_t use : by_time) uses[use].new_id = ++id;
  for (Event& call : calls) call.correlation = uses[use_of_call[calls.IndexOf(call)]].new_id;
  return uses;
}

// That of the last call with the record's id that came before it, or 0 if the trace cannot tell.
std::uint32_t NewId(const std::vector<Use>& uses, const Event& record) {
  if (record.correlation == 0) return 0;
  const auto first = std::partition_point(
      uses.begin(), uses.end(), [&](const Use& use) { return use.old_id < record.correlation; });
  const auto end = std::partition_point(
      first, uses.end(), [&](const Use& use) { return use.old_id == record.correlation; });
  if (record.start == 0) return end - first == 1 ? first->new_id : 0;
  const auto next =
      std::partition_point(first, end, [&](const Use& use) { return use.start <= record.start; });
  const std::int64_t since_last = next == first ? kEndOfTime : record.start - (next - 1)->start;
  // Or of the next, if that is so much nearer that the clocks must be at fault.
  if (next != end && next->start - record.start < std::min(kMaxSkewNs, since_last / 16))
    return next->new_id;
  return next == first ? 0 : (next - 1)->new_id;
}

}  // namespace

bool RenumberCorrelations(Process& process) {
  if (!WrapsOrRepeats(process.calls)) return false;
  const std::vector<Use> uses = RenumberCalls(process.calls);
  for (const KindRow& row : kKindTable) {
    if (row.join != Join::kByCall) continue;
    WithRecords(process, row.kind, [&](auto& records) {
      for (Event& record : records) record.correlation = NewId(uses, record);
    });
  }
  process.windows.front().Add(
      {Bit(Source::kAttribution), CoverageState::kComplete,
       "Correlation ids wrapped or came twice, so they are numbered anew in order of time."});
  return true;
}

}  // namespace gpuprof::impl
