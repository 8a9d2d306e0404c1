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

// A range around a call.
struct CollectiveCall {
  const RangeEvent* range;
  std::string_view name;  // may be empty
  std::optional<std::int64_t> bytes;
  bool has_kernel = false;
};

struct CollectiveCalls {
  std::map<std::uint32_t, std::vector<CollectiveCall>> by_thread;  // in order of their starts
  bool from_nccl = false;                                          // or else from PyTorch
};

CollectiveCalls FindCollectiveCalls(const Model& model, const Process& process) {
  CollectiveCalls of_nccl{{}, true};
  CollectiveCalls of_torch;
  std::map<std::uint32_t, std::string_view> operations;  // by name
  for (const RangeEvent& range : process.ranges) {
    const Shape& shape = model.ShapeOf(range);
    const std::string& name = model.NameOf(range);
    if (!StartsWith(name, "nccl") || !range.timed()) continue;
    const auto [operation, added] = operations.try_emplace(shape.name);
    if (added) operation->second = CollectiveNamedIn(OperatorName(name));
    CollectiveCall call{&range, operation->second, std::nullopt};
    if ((shape.flags & kRangeNumbered) != 0 && range.number >= 0) call.bytes = range.number;
    if (StartsWith(name, "nccl:")) {
      of_torch.by_thread[shape.thread].push_back(call);
    } else if (model.names[shape.domain] == "NCCL" && !call.name.empty()) {
      of_nccl.by_thread[shape.thread].push_back(call);
    }
  }
  // Where there are both, they tell of the same calls.
  return of_nccl.by_thread.empty() ? std::move(of_torch) : std::move(of_nccl);
}

// Gives each kernel the calls that it carries out.
class CollectiveJoiner {
 public:
  CollectiveJoiner(const Model& model, const Process& process)
      : model_(model), calls_(FindCollectiveCalls(model, process)) {}

  // Kernels must come in the order of their launches. `launch` may be null.
  Collective Join(const Event& kernel, std::string_view operation, const Event* launch) {
    Collective collective{operation, std::nullopt, &kernel};
    // A graph's kernels come from calls that were made once, at its capture.
    const bool direct = launch != nullptr && !model_.Does(*launch, kLaunchesGraph);
    const auto [first, end] = direct ? CallsBehind(*launch) : Calls();
    if (first == end) {
      kernel_lacks_call_ = true;
    } else {
      Describe(first, end, collective);
    }
    // What torch.profiler says of the kernel itself holds over the ranges.
    if (const Shape& shape = model_.ShapeOf(kernel); shape.domain != 0) {
      if (operation != kUnnamedCollective) collective.name = operation;
      if (shape.size()) collective.bytes = model_.BytesOf(kernel);
    }
    return collective;
  }

  // The calls that surely had no kernel. A kernel without a call may be that of any that are left.
  [[nodiscard]] std::vector<CollectiveCall> Unlaunched() const {
    std::vector<CollectiveCall> left;
    if (kernel_lacks_call_) return left;
    for (const auto& [thread, calls] : calls_.by_thread) {
      for (const CollectiveCall& call : calls) {
        if (!call.has_kernel && !call.name.empty()) left.push_back(call);
      }
    }
    return left;
  }

 private:
  using Calls = std::pair<CollectiveCall*, CollectiveCall*>;

  Calls CallsBehind(const Event& launch) {
    const std::uint32_t thread = model_.ShapeOf(launch).thread;
    const auto found = calls_.by_thread.find(thread);
    if (found == calls_.by_thread.end()) return {};
    CollectiveCall* const calls = found->second.data();
    CollectiveCall* const end = std::partition_point(
        calls, calls + found->second.size(),
        [&](const CollectiveCall& call) { return call.range->start <= launch.midpoint(); });
    if (end == calls) return {};
    CollectiveCall* const since_last_launch = std::exchange(next_call_[thread], end);
    if (launch.midpoint() <= (end - 1)->range->end) return {end - 1, end};
    // NCCL launches a group's calls together, at ncclGroupEnd, when their ranges have ended.
    if (!calls_.from_nccl) return {};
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

  const Model& model_;
  CollectiveCalls calls_;
  std::map<std::uint32_t, CollectiveCall*>
      next_call_;  // by thread: the first after its last launch
  bool kernel_lacks_call_ = false;
};

}  // namespace

std::string_view CollectiveKernels::OperationOf(const Event& kernel) {
  std::optional<std::string_view>& operation = by_shape_[kernel.shape];
  if (operation) return *operation;
  const std::string& stated = model_.names[model_.ShapeOf(kernel).domain];
  const std::string& name = model_.KernelOf(kernel).base;
  if (!StartsWith(name, "nccl") && stated.empty()) return operation.emplace();
  operation = CollectiveNamedIn(stated);
  if (operation->empty()) operation = CollectiveNamedIn(name);
  if (operation->empty()) operation = kUnnamedCollective;
  return *operation;
}

std::vector<Collective> CollectivesOf(const Selection& selection, const Process& process,
                                      CollectiveKernels& kernels) {
  struct Launched {
    const Event* kernel;
    const Event* launch;
  };
  std::vector<Launched> launched;
  CallFinder calls(process.calls);
  for (const Event& kernel : process.kernels) {
    if (!kernels.OperationOf(kernel).empty())
      launched.push_back({&kernel, calls.Find(kernel.correlation)});
  }
  const auto launch_time = [](const Launched& l) {
    return l.launch != nullptr ? l.launch->midpoint() : 0;
  };
  std::stable_sort(launched.begin(), launched.end(), [&](const Launched& a, const Launched& b) {
    return launch_time(a) < launch_time(b);
  });

  // All are joined, so that a filter does not hand one kernel's call to another.
  CollectiveJoiner joiner(selection.model(), process);
  Selection::Tester tester(selection, process);
  std::vector<Collective> collectives;
  for (const auto& [kernel, launch] : launched) {
    const Collective collective = joiner.Join(*kernel, kernels.OperationOf(*kernel), launch);
    if (tester.Keeps(Kind::kKernel, *kernel)) collectives.push_back(collective);
  }
  const internal::Criteria& filter = selection.criteria();
  if (filter.kernel || filter.stream || filter.device) return collectives;
  for (const CollectiveCall& call : joiner.Unlaunched()) {
    if (tester.Keeps(Kind::kRange, *call.range)) collectives.push_back({call.name, call.bytes});
  }
  return collectives;
}

bool HasCollectives(const Model& model) {
  // Names are few beside records, so most traces need no look at theirs.
  const auto of_nccl = [](const std::string& name) { return Contains(name, "nccl"); };
  if (std::none_of(model.names.begin(), model.names.end(), of_nccl)) return false;
  CollectiveKernels kernels(model);
  return std::any_of(model.processes.begin(), model.processes.end(), [&](const Process& process) {
    return !FindCollectiveCalls(model, process).by_thread.empty() ||
           std::any_of(process.kernels.begin(), process.kernels.end(),
                       [&](const Event& kernel) { return !kernels.OperationOf(kernel).empty(); });
  });
}

}  // namespace gpuprof::impl
