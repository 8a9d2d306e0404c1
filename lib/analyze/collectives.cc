#include "lib/analyze/collectives.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "lib/analyze/call_finder.h"
#include "lib/base/range_names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// Each comes before those whose names are a part of its own.
constexpr std::string_view kCollectiveNames[] = {
    "ReduceScatter", "AllReduce", "AllGather", "AllToAll", "SendRecv", "Broadcast",
    "Reduce",        "Gather",    "Scatter",   "Send",     "Recv",     "Barrier"};
constexpr std::string_view kUnnamedCollective = "Unknown";

std::string LowerCaseLetters(std::string_view text) {
  constexpr std::size_t kLongestRead = 128;
  std::string letters;
  for (const char c : text.substr(0, kLongestRead)) {
    if (c != '_') letters += absl::ascii_tolower(static_cast<unsigned char>(c));
  }
  return letters;
}

// The one that ncclAllReduce, nccl:all_reduce or ncclDevKernel_AllReduce_Sum_f32 means; or empty.
std::string_view CollectiveNamedIn(std::string_view text) {
  const std::string letters = LowerCaseLetters(text);
  for (const std::string_view name : kCollectiveNames) {
    if (Contains(letters, LowerCaseLetters(name))) return name;
  }
  return Contains(letters, "bcast") ? "Broadcast" : "";
}

using CollectiveCall = CollectiveLog::Call;

// Calls fn(range, operation, from_nccl) for the ranges that NCCL, or else PyTorch, put around a
// call.
template <class F>
void ForEachCollectiveCall(const Model& model, const Process& process, F fn) {
  std::map<std::uint32_t, std::string_view> operations;  // by name
  for (const RangeEvent& range : process.ranges) {
    const Shape& shape = model.ShapeOf(range);
    const std::string& name = model.NameOf(range);
    if (!StartsWith(name, "nccl") || !range.timed()) continue;
    const auto [operation, added] = operations.try_emplace(shape.name);
    if (added) operation->second = CollectiveNamedIn(OperatorName(name));
    if (StartsWith(name, "nccl:")) {
      fn(range, operation->second, false);
    } else if (model.names[shape.domain] == "NCCL" && !operation->second.empty()) {
      fn(range, operation->second, true);
    }
  }
}

// Gives each kernel the calls that it carries out.
class CollectiveJoiner {
 public:
  CollectiveJoiner(CollectiveLog::CallsByThread calls, bool from_nccl)
      : calls_(std::move(calls)), from_nccl_(from_nccl) {}

  // Kernels must come in the order of their launches.
  Collective Join(const CollectiveLog::Kernel& kernel) {
    Collective collective{kernel.operation, std::nullopt, kernel.place};
    const auto [first, end] =
        kernel.thread ? CallsBehind(*kernel.thread, kernel.launch_ns) : Calls();
    if (first == end) {
      kernel_lacks_call_ = true;
    } else {
      Describe(first, end, collective);
    }
    // What torch.profiler says of the kernel itself holds over the ranges.
    if (kernel.described && kernel.operation != kUnnamedCollective)
      collective.name = kernel.operation;
    if (kernel.bytes) collective.bytes = kernel.bytes;
    return collective;
  }

  // The calls that surely had no kernel. A kernel without a call may be that of any that are left.
  void AddUnlaunched(std::vector<Collective>& collectives) const {
    if (kernel_lacks_call_) return;
    for (const auto& [thread, calls] : calls_) {
      for (const CollectiveCall& call : calls) {
        if (call.selected && !call.has_kernel && !call.name.empty())
          collectives.push_back({call.name, call.bytes});
      }
    }
  }

 private:
  using Calls = std::pair<CollectiveCall*, CollectiveCall*>;

  Calls CallsBehind(std::uint32_t thread, std::int64_t launch_ns) {
    const auto found = calls_.find(thread);
    if (found == calls_.end()) return {};
    CollectiveCall* const calls = found->second.data();
    CollectiveCall* const end =
        std::partition_point(calls, calls + found->second.size(),
                             [&](const CollectiveCall& call) { return call.start <= launch_ns; });
    if (end == calls) return {};
    CollectiveCall* const since_last_launch = std::exchange(next_call_[thread], end);
    if (launch_ns <= (end - 1)->end) return {end - 1, end};
    // NCCL launches a group's calls together, at ncclGroupEnd, when their ranges have ended.
    if (!from_nccl_) return {};
    return {since_last_launch != nullptr ? since_last_launch : calls, end};
  }

  static void Describe(CollectiveCall* first, CollectiveCall* end, Collective& collective) {
    collective.continues = first->has_kernel;
    std::int64_t bytes = 0;
    bool sized = true;
    bool one_name = !first->name.empty();
    for (CollectiveCall* call = first; call != end; ++call) {
      call->has_kernel = true;
      AddTo(bytes, call->bytes.value_or(0));
      sized = sized && call->bytes.has_value();
      one_name = one_name && call->name == first->name;
    }
    if (one_name) collective.name = first->name;
    if (sized) collective.bytes = bytes;
  }

  CollectiveLog::CallsByThread calls_;
  const bool from_nccl_;  // or else from PyTorch
  // By thread: the first after its last launch.
  std::map<std::uint32_t, CollectiveCall*> next_call_;
  bool kernel_lacks_call_ = false;
};

}  // namespace

std::string_view CollectiveKernels::OperationOf(const Event& kernel) {
  std::optional<std::string_view>& operation = by_shape_[kernel.shape];
  if (operation) return *operation;
  const std::string& stated = model_.names[model_.ShapeOf(kernel).domain];
  const std::string& name = model_.KernelOf(kernel).base;
  if (!StartsWith(name, "nccl") && stated.empty()) return operation.emplace();
  operation = CollectiveNamedIn(stated.substr(0, stated.find(kGroupSeparator)));
  if (operation->empty()) operation = CollectiveNamedIn(name);
  if (operation->empty()) operation = kUnnamedCollective;
  return *operation;
}

std::string_view CollectiveKernels::GroupOf(const Event& kernel) const {
  const std::string_view stated = model_.names[model_.ShapeOf(kernel).domain];
  const std::size_t separator = stated.find(kGroupSeparator);
  return separator == std::string_view::npos ? std::string_view() : stated.substr(separator + 1);
}

void CollectiveLog::Add(const Selection& selection, const Process& process,
                        CollectiveKernels& kernels) {
  const Model& model = selection.model();
  CallFinder calls(process.calls);
  Selection::Tester tester(selection, process);
  for (const Event& event : process.kernels) {
    if (!model.part.Owns(event) || kernels.OperationOf(event).empty()) continue;
    Kernel kernel{kernels_.size(), kernels.OperationOf(event)};
    if (const Event* launch = calls.Find(event.correlation)) {
      kernel.launch_ns = launch->midpoint();
      if (!model.Does(*launch, kLaunchesGraph)) kernel.thread = model.ShapeOf(*launch).thread;
    }
    const Shape& shape = model.ShapeOf(event);
    kernel.described = shape.domain != 0;
    if (kernel.described && shape.size()) kernel.bytes = model.BytesOf(event);
    kernel.selected = tester.Keeps(Kind::kKernel, event);
    kernels_.push_back(kernel);
  }
  AddCalls(selection, process);
}

void CollectiveLog::AddCalls(const Selection& selection, const Process& process) {
  const Model& model = selection.model();
  const internal::Criteria& filter = selection.criteria();
  const bool only_kernels = filter.kernel || filter.stream || filter.device;
  Selection::Tester tester(selection, process);
  const auto add = [&](const RangeEvent& range, std::string_view operation, bool from_nccl) {
    if (!model.part.Owns(range)) return;
    const Shape& shape = model.ShapeOf(range);
    const bool selected = !only_kernels && tester.Test(Kind::kRange, range) == Match::kYes;
    Call call{range.start, range.end, operation, std::nullopt, selected};
    if ((shape.flags & kRangeNumbered) != 0 && range.number >= 0) call.bytes = range.number;
    (from_nccl ? of_nccl_ : of_torch_)[shape.thread].push_back(call);
  };
  ForEachCollectiveCall(model, process, add);
}

std::vector<Collective> CollectiveLog::Join() && {
  std::stable_sort(kernels_.begin(), kernels_.end(),
                   [](const Kernel& a, const Kernel& b) { return a.launch_ns < b.launch_ns; });
  // Where there are both, they tell of the same calls.
  const bool from_nccl = !of_nccl_.empty();
  CollectiveJoiner joiner(std::move(from_nccl ? of_nccl_ : of_torch_), from_nccl);
  std::vector<Collective> collectives;
  for (const Kernel& kernel : kernels_) {
    // All are joined, so that a filter does not hand one kernel's call to another.
    const Collective collective = joiner.Join(kernel);
    if (kernel.selected) collectives.push_back(collective);
  }
  joiner.AddUnlaunched(collectives);
  return collectives;
}

bool HasCollectives(const Model& model) {
  // Names are few beside records, so most traces need no look at theirs.
  const auto of_nccl = [](const std::string& name) { return Contains(name, "nccl"); };
  if (std::none_of(model.names.begin(), model.names.end(), of_nccl)) return false;
  CollectiveKernels kernels(model);
  return std::any_of(model.processes.begin(), model.processes.end(), [&](const Process& process) {
    bool has_call = false;
    ForEachCollectiveCall(model, process, [&](const auto&...) { has_call = true; });
    return has_call ||
           std::any_of(process.kernels.begin(), process.kernels.end(),
                       [&](const Event& kernel) { return !kernels.OperationOf(kernel).empty(); });
  });
}

}  // namespace gpuprof::impl
