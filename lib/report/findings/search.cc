#include "lib/report/findings/search.h"

#include <algorithm>
#include <optional>

#include "lib/analyze/steady_state.h"
#include "lib/analyze/unseen_time.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

std::int64_t EndOfSetUp(const Selection& selection, const Process& process) {
  const internal::Criteria& criteria = selection.criteria();
  const bool chosen =
      !criteria.in.empty() || !criteria.during.empty() || criteria.from_ns || criteria.to_ns;
  if (chosen) return 0;
  const SteadyState steady = SteadyStateOf(selection.model(), process);
  return steady.repeats ? steady.begin : 0;
}

}  // namespace

Search::Search(const Selection& selected, const Process& searched)
    : selection(selected),
      model(selected.model()),
      process(searched),
      sites(model, process),
      steady_from_(EndOfSetUp(selected, searched)),
      fault_traffic_(FaultTrafficOf(selected, searched)) {
  const UnseenTime unseen(process);
  SeenBusyTime all(unseen);
  std::optional<std::int64_t> first_start;
  std::int64_t busy_before_first = 0;
  std::int64_t skipped_before_first = 0;
  selection.ForAllWork(process, [&](Kind kind, const Event& work, bool is_selected) {
    if (!work.timed()) return;
    if (!first_start) busy_before_first = all.busy();
    all.Add(work.start, work.end);
    if (!first_start) skipped_before_first = all.skipped();
    if (kind != Kind::kKernel || !is_selected || IsSetUp(work)) return;
    if (!first_start) first_start = work.start;
    busy_ns_ = all.busy() - busy_before_first;
    span_ns_ = std::max(span_ns_, work.end - *first_start - (all.skipped() - skipped_before_first));
    ++kernels_;
  });
}

std::string TimeInWords(std::int64_t ns) { return HumanTime(static_cast<double>(ns)); }
std::string SizeInWords(std::int64_t bytes) { return HumanBytes(static_cast<double>(bytes)); }

std::string CountInWords(std::int64_t count, const char* noun) {
  return Counted(static_cast<std::uint64_t>(count), noun);
}

std::string KernelInWords(const Model& model, const Event& kernel) {
  return "kernel " + Quoted(model.KernelOf(kernel).brief);
}

}  // namespace gpuprof::impl
