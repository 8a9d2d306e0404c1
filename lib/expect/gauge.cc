#include "lib/expect/gauge.h"

#include <cstddef>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// Follows "3 matching records".
const char* WordsFor(Doubt doubt) {
  switch (doubt) {
    case Doubt::kStream:
      return " may or may not have run on that stream.";
    case Doubt::kDirection:
      return " may or may not go that way.";
    case Doubt::kWait:
      return " may or may not have made the host wait: a copy, memset or free with no record of "
             "what it did, an upload of pageable memory that the driver staged this time, or the "
             "end of a context.";
    case Doubt::kMemory:
      return " may or may not be memory that the program asked for.";
    case Doubt::kFreed:
      return " may have been freed where the trace does not show it: between two windows, along "
             "with a context, or in records that are missing.";
    default:
      return " may or may not belong: a thread with no range launched it meanwhile, its call or "
             "its token's range is missing, or it falls in several kernels or allocations. Give "
             "worker threads a Range with a Token, or use During or EachDuring.";
  }
}

}  // namespace

Flaws::Flaws(const Query& query, const HitSet& set, const HitTotals& totals,
             const Assessment& coverage, unsigned uses)
    : text(set.unseen), explained_by_coverage_(coverage.lower_bound) {
  const bool of_time = (uses & kHasTime) != 0;
  const bool of_work_bytes = (uses & kHasBytes) != 0 && IsGpuWork(SpecOf(query.subject).kind);
  const std::uint64_t untimed = of_time ? totals.untimed : 0;
  const bool unsized = of_work_bytes && totals.unsized;
  for (std::size_t i = 0; i < totals.by_doubt.size(); ++i) {
    const auto doubt = static_cast<Doubt>(i);
    if (doubt != Doubt::kSure && totals.by_doubt[i] > 0)
      Add(Counted(totals.by_doubt[i], "matching record") + WordsFor(doubt));
  }
  if (untimed > 0)
    Add(Counted(untimed, "matching record") + " had not ended, or lacked a usable time.");
  doubtful = totals.sure.hits < totals.all.hits;
  open_ended = coverage.lower_bound || !set.unseen.empty() || untimed > 0 || unsized;
  unusable = coverage.unsure || (of_time && coverage.bad_times);
}

void Flaws::Add(const std::string& sentence) {
  absl::StrAppend(&text, text.empty() ? "" : " ", sentence);
}

Bounds Flaws::Undefined() const {
  const bool explained = !text.empty() || unusable || explained_by_coverage_;
  return UnknownBounds(explained ? text : "No record matches, so there is no such value.");
}

}  // namespace gpuprof::impl
