#include "lib/analyze/absence.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/analyze/captures.h"
#include "lib/analyze/range_matcher.h"
#include "lib/base/short_names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {

std::optional<std::vector<std::string>> NamesIfUnmatched(const Model& model, Kind kind,
                                                         const std::string& glob) {
  std::vector<bool> tried(model.shapes.size());
  const std::vector<bool> kernels =
      kind == Kind::kKernel ? MatchKernels(model.kernel_names, glob) : std::vector<bool>();
  std::set<std::string> seen;
  const auto matches = [&](const Event& event) {
    if (tried[event.shape]) return false;
    tried[event.shape] = true;
    if (kind == Kind::kKernel) {
      seen.insert(Contains(glob, "<") ? model.KernelOf(event).brief : model.KernelOf(event).base);
      return bool{kernels[model.kernel_name_index[event.shape]]};
    }
    if (kind == Kind::kRange) {
      seen.insert(model.RangeName(event));
      return RangeMatches(glob, model.names[model.ShapeOf(event).domain], model.NameOf(event));
    }
    seen.emplace(PlainCallName(model.NameOf(event)));
    return CallMatches(glob, model.NameOf(event));
  };
  const auto any = [&](const auto& events) {
    return std::any_of(events.begin(), events.end(), matches);
  };
  for (const Process& process : model.processes) {
    if (kind == Kind::kRange ? any(process.ranges) : any(process.Of(kind))) return std::nullopt;
  }
  return std::vector<std::string>(seen.begin(), seen.end());
}

std::string AbsentDeviceNote(const Model& model, std::int64_t device) {
  std::set<std::int64_t> seen;
  const auto add = [&](const auto& events) {
    for (const Event& event : events) seen.insert(model.ShapeOf(event).device);
  };
  for (const Process& process : model.processes) {
    for (const Kind kind : kGpuKinds) add(process.Of(kind));
    add(process.allocations);
    for (const MemoryEvent& event : process.um) {
      const Shape& shape = model.ShapeOf(event);
      if (IsMigration(shape.type) || shape.type == kUmGpuFault) seen.insert(shape.device);
    }
    if (seen.count(device) != 0) return "";
  }
  return absl::StrCat("The trace has no record of device ", device, ".",
                      seen.empty() ? "" : " The devices seen are " + ListNumbers(seen) + ".");
}

std::string CaptureNote(const Model& model, const std::string& glob,
                        const std::vector<bool>& shapes) {
  for (const Process& process : model.processes) {
    const Captures captures(model, process);
    std::optional<RangeMatcher> ranges;
    Attributor attributor(model, process);
    for (const Event& call : process.calls) {
      const bool gives_work = model.Does(call, kLaunches) || model.Does(call, kCopiesMemory) ||
                              model.Does(call, kSetsMemory);
      if (!gives_work || !captures.Hold(call)) continue;
      if (!ranges) ranges.emplace(model, process, shapes);
      if (ranges->In(attributor.Of(Kind::kCall, call)) != Match::kYes) continue;
      return absl::StrCat("The range ", Quoted(glob),
                          " was open while a graph was captured. Captured work belongs to the "
                          "ranges that are open when the graph is launched, so put a range there, "
                          "or see the report captured_ranges.");
    }
  }
  return "";
}

std::string ListNumbers(const std::set<std::int64_t>& numbers) {
  constexpr std::size_t kShown = 12;
  std::string text;
  std::size_t listed = 0;
  for (const std::int64_t number : numbers) {
    if (listed == kShown) return absl::StrCat(text, " and ", numbers.size() - kShown, " more");
    absl::StrAppend(&text, listed++ == 0 ? "" : ", ", number);
  }
  return text;
}

}  // namespace gpuprof::impl
