#include "lib/analyze/thread_choice.h"

#include <set>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace gpuprof::impl {

ThreadChoice::ThreadChoice(const Process& process, const std::string& glob_or_id)
    : all_(glob_or_id == "*") {
  const std::optional<std::int64_t> id = ParseCount(glob_or_id);
  if (id && *id <= UINT32_MAX) ids_.push_back(static_cast<std::uint32_t>(*id));
  for (const ThreadInfo& thread : process.info.threads) {
    if (thread.name == glob_or_id || GlobMatch(glob_or_id, thread.name)) ids_.push_back(thread.id);
  }
  std::sort(ids_.begin(), ids_.end());
}

std::optional<std::vector<std::string>> ThreadsIfUnmatched(const Model& model,
                                                           const std::string& glob_or_id) {
  std::set<std::string> seen;
  for (const Process& process : model.processes) {
    const ThreadChoice choice(process, glob_or_id);
    std::set<std::uint32_t> others;
    const auto is_chosen = [&](const Event& event) {
      others.insert(model.ShapeOf(event).thread);
      return choice.Has(model.ShapeOf(event).thread);
    };
    if (std::any_of(process.calls.begin(), process.calls.end(), is_chosen) ||
        std::any_of(process.ranges.begin(), process.ranges.end(), is_chosen))
      return std::nullopt;
    for (const ThreadInfo& thread : process.info.threads) {
      if (others.count(thread.id) != 0 && !thread.name.empty()) seen.insert(thread.name);
    }
    for (const std::uint32_t id : others) seen.insert(std::to_string(id));
  }
  return std::vector<std::string>(seen.begin(), seen.end());
}

}  // namespace gpuprof::impl
