// sync_in_loop: the host waits for the GPU again and again, and each time the GPU runs dry.

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/call_roles.h"
#include "lib/analyze/samples.h"
#include "lib/base/text.h"
#include "lib/report/findings/search.h"
#include "lib/report/idle_time.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kManySyncs = 20;

// The gaps that one blocking call left.
struct GapsAfterWait {
  Samples idle;
  std::int64_t saving_ns = 0;
  std::int64_t kernels_at_last = 0;
  Witnesses witnesses;
};

}  // namespace

std::vector<Suspect> FindSyncInLoop(const Search& search) {
  if (search.kernels() < kManySyncs || search.idle_ns() < search.busy_ns() / 4) return {};
  std::map<std::string_view, GapsAfterWait> by_call;
  CallRoles roles(search.model);
  std::int64_t kernels = 0;
  ForEachIdleGap(search.selection, search.process, [&](const IdleGap& gap) {
    const std::int64_t kernels_before = kernels;
    if (gap.kind == Kind::kKernel) ++kernels;
    if (gap.wait == nullptr || search.IsSetUp(*gap.wait)) return;
    if (roles.Of(*gap.wait) == CallRole::kFrees) return;  // allocation_in_loop has the fix for it
    GapsAfterWait& gaps = by_call[PlainCallName(search.model.NameOf(*gap.wait))];
    // Waits with no kernel between them belong to one round, or load data.
    if (kernels_before == gaps.kernels_at_last) return;
    gaps.kernels_at_last = kernels_before;
    gaps.idle.Add(gap.host_ns());
    // The host's own work remains, so it gains no more than the time that it waited.
    const std::int64_t saving_ns = std::min(gap.host_ns(), gap.waited_ns);
    gaps.saving_ns += saving_ns;
    gaps.witnesses.Add(Kind::kCall, *gap.wait, saving_ns);
  });

  std::vector<Suspect> suspects;
  for (auto& [name, gaps] : by_call) {
    const std::int64_t count = gaps.idle.count();
    if (count < kManySyncs) continue;
    // By the median, so that one long pause does not count, but never more than there was.
    const Statistics stats = gaps.idle.Summarize().value_or(Statistics{});
    const double by_median = stats.median * static_cast<double>(count);
    const auto idle_ns =
        static_cast<std::int64_t>(std::min(by_median, static_cast<double>(stats.total)));
    if (std::min(idle_ns, gaps.saving_ns) < search.busy_ns() / 4) continue;
    suspects.push_back(
        {std::string(name), idle_ns, gaps.saving_ns,
         absl::StrCat(Printable(name), " left the GPU idle ", CountInWords(count, "time"),
                      ", for about ", TimeInWords(idle_ns), " in all, against ",
                      TimeInWords(search.busy_ns()), " of work."),
         "Queue the loop's work and wait once after it, or keep the result that the host waits for "
         "on the GPU.",
         gaps.witnesses});
  }
  return suspects;
}

}  // namespace gpuprof::impl
