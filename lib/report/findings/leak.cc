// leak: each round of a loop allocates memory that is never freed. What a program allocates once
// and leaves to its exit does not grow, and is no finding.

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/attribution.h"
#include "lib/analyze/call_sites.h"
#include "lib/base/text.h"
#include "lib/report/findings/search.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kLeakRounds = 4;

// Libraries whose allocators keep what they get, to hand it out again.
constexpr std::string_view kCachingLibraries[] = {"libc10_cuda", "libtorch", "xla",   "jax",
                                                  "tensorflow",  "/cupy",    "librmm"};

// The unfreed allocations that one place in the code made.
struct Growth {
  std::int64_t count = 0, bytes = 0, calls_ns = 0;
  std::vector<std::int64_t> launches_by_round;  // how many launches came before each round
  const Event* last_range = nullptr;
  Witnesses witnesses;
};

class LeakFinder {
 public:
  // The call's name; then its stack, or without one the size.
  using Place = std::tuple<std::string_view, std::vector<std::uint64_t>, std::int64_t>;

  explicit LeakFinder(const Search& search)
      : model_(search.model), process_(search.process), attributor_(model_, process_) {
    for (const ModuleInfo& module : process_.info.modules) {
      const auto names_it = [&](std::string_view part) { return Contains(module.path, part); };
      const bool is_library = Contains(FileName(module.path), ".so");
      if (is_library &&
          std::any_of(std::begin(kCachingLibraries), std::end(kCachingLibraries), names_it))
        caching_modules_.push_back(&module);
    }
  }

  // For allocations that are never freed, in order.
  void Add(const MemoryEvent& allocation) {
    const Origin origin = attributor_.Of(Kind::kAllocation, allocation);
    if (origin.call == nullptr) return;
    const Event& call = *origin.call;
    const std::vector<std::uint64_t> stack = StackOf(model_, process_, call);
    if (IsFromCache(stack)) return;
    CountLaunchesBefore(&call);

    Growth& growth = by_place_[{PlainCallName(model_.NameOf(call)), stack,
                                stack.empty() ? allocation.amount() : 0}];
    const Event* range = origin.node != kNone
                             ? &process_.ranges[process_.range_index.nodes()[origin.node].range]
                             : nullptr;
    const bool new_round = growth.count == 0 || launches_ != growth.launches_by_round.back() ||
                           IsLaterInstance(range, growth.last_range);
    if (new_round) growth.launches_by_round.push_back(launches_);
    growth.last_range = range;
    ++growth.count;
    AddTo(growth.bytes, allocation.amount());
    AddTo(growth.calls_ns, call.duration());
    growth.witnesses.Add(Kind::kCall, call, allocation.amount());
  }

  std::vector<Suspect> Finish() {
    CountLaunchesBefore(process_.calls.end());
    std::vector<Suspect> suspects;
    for (const auto& [place, growth] : by_place_) {
      if (!KeepsGrowing(growth.launches_by_round)) continue;
      const std::string call = Printable(std::get<0>(place));
      const auto rounds = static_cast<std::int64_t>(growth.launches_by_round.size());
      const std::string evidence =
          absl::StrCat(call, " made ", CountInWords(growth.count, "allocation"), " of ",
                       SizeInWords(growth.bytes), " in all, in ", CountInWords(rounds, "round"),
                       " of a loop, and none of them was freed by the end of the recording.");
      suspects.push_back({absl::StrCat(call, suspects.size()), growth.calls_ns, 0, evidence,
                          "Free that memory when its round is done with it, or allocate it once "
                          "before the loop.",
                          growth.witnesses});
    }
    return suspects;
  }

 private:
  [[nodiscard]] bool IsFromCache(const std::vector<std::uint64_t>& stack) const {
    return std::any_of(stack.begin(), stack.end(), [&](std::uint64_t address) {
      return std::any_of(caching_modules_.begin(), caching_modules_.end(),
                         [&](const ModuleInfo* module) {
                           return module->begin <= address && address < module->end;
                         });
    });
  }

  [[nodiscard]] bool IsLaterInstance(const Event* range, const Event* earlier) const {
    return range != nullptr && earlier != nullptr && range != earlier &&
           model_.NameOf(*range) == model_.NameOf(*earlier);
  }

  void CountLaunchesBefore(const Event* call) {
    for (; next_call_ < call; ++next_call_) {
      if (model_.Does(*next_call_, kLaunches)) ++launches_;
    }
  }

  // A cache that warms up, or a loop that builds a model's layers, grows early and then stops.
  [[nodiscard]] bool KeepsGrowing(const std::vector<std::int64_t>& launches_by_round) const {
    if (launches_by_round.size() < kLeakRounds) return false;
    const std::int64_t first = launches_by_round.front();
    const std::int64_t across = launches_by_round.back() - first;
    const std::int64_t after = launches_ - launches_by_round.back();
    const std::int64_t each_round =
        across / static_cast<std::int64_t>(launches_by_round.size() - 1);
    const bool evenly = (launches_by_round[launches_by_round.size() / 2] - first) * 4 >= across;
    const bool to_the_end = after <= std::max(2 * each_round, across / 4);
    return evenly && to_the_end;
  }

  const Model& model_;
  const Process& process_;
  Attributor attributor_;
  std::vector<const ModuleInfo*> caching_modules_;
  const Event* next_call_ = process_.calls.begin();
  std::int64_t launches_ = 0;  // before `next_call_`
  std::map<Place, Growth> by_place_;
};

}  // namespace

std::vector<Suspect> FindLeak(const Search& search) {
  const Process& process = search.process;
  LeakFinder finder(search);
  search.selection.ForEach<MemoryEvent>(process, Kind::kAllocation, [&](const MemoryEvent& event) {
    if (search.model.ShapeOf(event).type != kAllocate) return;
    const Lifetime& lifetime =
        process.memory.regions()[process.memory.RegionOf(process.allocations.IndexOf(event))];
    const bool surely_unfreed = lifetime.freed_ns == 0 && !lifetime.EndIsInDoubt();
    if (surely_unfreed && lifetime.role == Lifetime::Role::kOrdinary) finder.Add(event);
  });
  return finder.Finish();
}

}  // namespace gpuprof::impl
