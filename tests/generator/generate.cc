#include "tests/generator/generate.h"

#include <array>
#include <functional>
#include <utility>

#include "tests/generator/generate_work.h"
#include "tests/generator/random.h"

namespace gpuprof::generator {
namespace {

constexpr std::uint64_t kFamilies = 8;
constexpr std::uint64_t kGroupSize = 32;

// What every program of a process must agree on.
Features FamilyOf(std::uint64_t seed) {
  switch (seed % kFamilies) {
    case 1:
      return SetOf({kSecondContext});
    case 3:
      return SetOf({kManaged});
    case 5:
      return SetOf({seed / (kFamilies * kGroupSize) % 2 == 0 ? kDeviceLaunches : kGraphMemory});
    case 7:
      return SetOf({kDetach});
    default:
      return {};
  }
}

// In percent, for the features that each program draws for itself.
constexpr std::pair<Feature, int> kChances[] = {
    {kThreads, 55},  {kRaces, 50},         {kEvents, 50},        {kTokens, 70},
    {kNvtx, 50},     {kCrossing, 40},      {kFailedCalls, 15},   {kBatches, 30},
    {kGraphs, 60},   {kConditionals, 55},  {kBodyTransfers, 25}, {kUnwaitedBodies, 25},
    {kModules, 12},  {kAllocations, 55},   {kPools, 50},         {kMappedMemory, 25},
    {kOverlaps, 50}, {kSnapshots, 25},     {kTriggers, 20},      {kFlightRecorders, 15},
    {kSmallCaps, 5}, {kShortDeadlines, 5}, {kFewerSources, 5},   {kFiles, 15}};

// The first of each pair is of no use without the second, whose own needs stand before it.
constexpr std::pair<Feature, Feature> kNeeds[] = {{kRaces, kThreads},
                                                  {kTokens, kThreads},
                                                  {kConditionals, kGraphs},
                                                  {kBodyTransfers, kConditionals},
                                                  {kUnwaitedBodies, kConditionals},
                                                  {kGraphMemory, kGraphs},
                                                  {kDeviceLaunches, kGraphs},
                                                  {kDeviceGraphs, kDeviceLaunches},
                                                  {kPools, kAllocations},
                                                  {kMappedMemory, kAllocations},
                                                  {kManaged, kAllocations}};

// Writes steps. It follows what is open only so that most steps make sense.
class Writer {
 public:
  Writer(std::uint64_t seed, Features features) : random_(~seed), features_(features) {}

  std::vector<Step> Write() {
    if (features_[kLate] || random_.Percent(30)) Prelude();
    Start(0);
    for (int left = random_.Between(10, 50); left > 0; --left) {
      if (features_[kThreads] && random_.Percent(30)) thread_ = random_.Below(kThreadCount);
      Choose({{30, true, &Writer::Submit},
              {6, true, &Writer::Wait},
              {24, true, &Writer::Range},
              {6, true, &Writer::Session},
              {2, true, &Writer::Stall},
              {1, true, &Writer::Pipeline},
              {3, thread_ != 0, &Writer::EndThread},
              {4, features_[kEvents], &Writer::Event},
              {16, features_[kGraphs], &Writer::Graph},
              {12, features_[kAllocations], &Writer::Allocation},
              {5, features_[kModules], &Writer::Module},
              {4, features_[kDeviceLaunches], &Writer::DeviceLaunch},
              {10, features_[kTriggers], &Writer::Toggle},
              {3, features_[kSmallCaps], &Writer::Burst},
              {3, features_[kRaces], &Writer::Race}});
    }
    Finale();
    return std::move(steps_);
  }

 private:
  struct Choice {
    int weight;
    bool possible;
    void (Writer::*write)();
  };

  void Choose(std::initializer_list<Choice> choices) {
    int total = 0;
    for (const Choice& choice : choices) total += choice.possible ? choice.weight : 0;
    int drawn = random_.Below(total);
    for (const Choice& choice : choices) {
      drawn -= choice.possible ? choice.weight : 0;
      if (drawn < 0) return std::invoke(choice.write, this);
    }
  }

  void Add(Action action) { steps_.push_back({std::move(action), thread_, racing_}); }
  Stream MainContextStream() { return RandomStream(random_, {}); }

  // CUPTI gives no way to wait for a conditional node, so a careful program does so itself.
  void WaitForBodies() {
    if (std::exchange(bodies_may_run_, false) && !features_[kUnwaitedBodies])
      Add(step::WaitForDevice{});
  }

  void Prelude() {
    for (int left = random_.Between(2, 8); left > 0; --left) {
      Choose({{4, true, &Writer::Submit},
              {1, true, &Writer::Range},
              {1, true, &Writer::Stall},
              {8, features_[kGraphs], &Writer::Graph},
              {3, features_[kAllocations], &Writer::Allocation}});
    }
  }

  // Whatever stays open here is closed by the interpreter, Sessions first.
  void Finale() {
    const bool tidy = random_.Percent(80);
    for (thread_ = 0; tidy && thread_ < kThreadCount; ++thread_) {
      for (; depth_[thread_] > 0; --depth_[thread_]) Add(step::EndRange{0});
    }
    thread_ = 0;
    WaitForBodies();
    if (features_[kShortDeadlines] || random_.Percent(15)) Stall();
    if (random_.Percent(40)) Add(step::WaitForDevice{});
  }

  void Submit() {
    Add(RandomSubmit(random_, features_));
    if (!racing_ && random_.Percent(4)) Add(step::RenewStream{});
  }

  // Work that is likely to be in flight at the next step.
  void Stall() {
    Work work;
    work.spin_us = features_[kShortDeadlines] ? 6000 : random_.OneOf({500, 2000});
    Add(step::Submit{work, RandomStream(random_, features_)});
    if (features_[kFlightRecorders] && random_.Percent(50)) Add(step::Sleep{4000});
  }

  void Pipeline() {
    for (Action& action : RandomPipeline(random_)) Add(std::move(action));
  }

  void Burst() {
    Work work;
    work.times = random_.OneOf({300, 1500});
    Add(step::Submit{work, MainContextStream()});
  }

  void Wait() {
    if (random_.Percent(30)) return Add(step::WaitForDevice{});
    Add(step::WaitForStream{RandomStream(random_, features_)});
  }

  void EndThread() {
    Add(step::EndThread{});
    depth_[thread_] = 0;
  }

  void Event() {
    const int event = random_.Below(kEventCount);
    Add(step::RecordEvent{event, MainContextStream()});
    if (random_.Percent(40)) return Add(step::WaitForEvent{event});
    Add(step::FollowEvent{event, MainContextStream()});
  }

  void Range() {
    int& depth = depth_[thread_];
    if (random_.Percent(depth * 30)) {
      Add(step::EndRange{features_[kCrossing] && random_.Percent(40) ? random_.Below(depth) : 0});
      --depth;
      return;
    }
    step::BeginRange begin{RangeKind::kOwn, random_.OneOf({"step", "step", "load", "layer"}), -1};
    if (features_[kNvtx] && random_.Percent(50)) {
      begin.kind = random_.OneOf({RangeKind::kNvtxPush, RangeKind::kNvtxPush, RangeKind::kNvtxStart,
                                  RangeKind::kNvtxMark});
    } else if (features_[kTokens] && random_.Percent(50)) {
      begin.token_from = (thread_ + random_.Between(1, kThreadCount - 1)) % kThreadCount;
    }
    if (begin.kind == RangeKind::kOwn && random_.Percent(80)) {
      begin.bytes = random_.Between(1 << 20, 1 << 24);
      begin.flops = random_.Between(1 << 20, 1 << 30);
    }
    if (begin.kind == RangeKind::kNvtxMark) begin.name = "mark";
    depth += begin.kind == RangeKind::kNvtxMark ? 0 : 1;
    Add(begin);
    const bool may_roam = features_[kThreads] && features_[kNvtx] && !racing_;
    if (may_roam && random_.Percent(15)) Add(step::EndForeignRange{});
  }

  void Graph() {
    const int graph = random_.Below(kGraphCount);
    if (!built_[graph]) {
      step::BuildGraph build = RandomGraph(random_, features_);
      build.graph = graph;
      Add(std::move(build));
      built_[graph] = true;
    } else if (random_.Percent(15)) {
      Add(step::UpdateGraph{graph});
    } else if (random_.Percent(15)) {
      Add(step::ToggleNode{graph, random_.Below(2)});
    } else if (random_.Percent(12)) {
      Add(step::DestroyGraph{graph});
      built_[graph] = false;
    }
    if (!built_[graph] || random_.Percent(20)) return;
    Add(step::LaunchGraph{graph, MainContextStream()});
    bodies_may_run_ = features_[kConditionals];
  }

  void Allocation() {
    const int slot = random_.Below(kAllocationCount);
    if (managed_[slot] && random_.Percent(80))
      return Add(step::Migrate{slot, random_.Percent(50), random_.Percent(75)});
    allocated_[slot] = !allocated_[slot];
    managed_[slot] = false;
    if (!allocated_[slot]) return Add(step::Free{slot});

    step::Allocate allocate{slot, random_.Percent(80) ? Memory::kDevice : Memory::kPinned,
                            random_.OneOf({4096, 12288, 1 << 20, 3 << 20}), kDefaultStream,
                            random_.OneOf({"", "weights", "cache"})};
    if (features_[kManaged] && random_.Percent(60)) {
      allocate.memory = Memory::kManaged;
    } else if (features_[kPools] && random_.Percent(50)) {
      allocate.memory = Memory::kPool;
      allocate.stream = random_.OneOf({kDefaultStream, kBlockingStream, kNonBlockingStream});
    } else if (features_[kMappedMemory] && random_.Percent(60)) {
      allocate.memory = random_.OneOf({Memory::kHostMapped, Memory::kRegistered, Memory::kVirtual});
    } else if (features_[kSecondContext] && random_.Percent(40)) {
      allocate.stream = kOtherContextStream;
    }
    // The driver maps and migrates by 2 MiB, and takes along whatever shares that.
    if (allocate.memory == Memory::kManaged || allocate.memory == Memory::kVirtual)
      allocate.bytes = 2 << 20;
    managed_[slot] = allocate.memory == Memory::kManaged;
    Add(allocate);
    if (managed_[slot]) Add(step::Migrate{slot, random_.Percent(50), random_.Percent(75)});
  }

  void Module() {
    for (int left = random_.Between(1, 3); left > 0; --left) {
      Add(step::RunModule{
          static_cast<Kernel>(random_.Between(kFirstModuleKernel, kKernelCount - 1)),
          random_.Percent(50)});
    }
  }

  // Nothing shows what the kernels of a graph from before the attach launch, so none is asked of
  // it.
  void DeviceLaunch() {
    const bool as_graph =
        random_.Percent(40) && features_[kDeviceGraphs] && !LimitsOf(features_)[kLate];
    Add(step::LaunchFromDevice{as_graph, random_.Between(1, 4)});
  }

  void Toggle() {
    WaitForBodies();
    steps_.push_back({step::ToggleTrigger{trigger_}});
  }

  void Start(int session) {
    WaitForBodies();
    step::StartSession start;
    start.session = session;
    if (features_[kTriggers] && random_.Percent(70)) {
      start.trigger = trigger_;
      start.skip = random_.OneOf({0, 0, 0, 1});
      start.count = random_.OneOf({0, 0, 1, 2});
    } else if (features_[kFlightRecorders] && random_.Percent(70)) {
      start.keep_last_us = random_.OneOf({1000, 5000, 20000, 60'000'000});
    }
    if (features_[kSmallCaps] && random_.Percent(70))
      start.cap_bytes = random_.OneOf({1 << 10, 4 << 10, 64 << 10});
    if (features_[kShortDeadlines] && random_.Percent(70)) start.deadline_us = 1000;
    if (features_[kFewerSources] && random_.Percent(70))
      (random_.Percent(50) ? start.without_calls : start.filtered) = true;
    start.to_file = features_[kFiles] && random_.Percent(60);
    Add(start);
    started_[session] = true;
  }

  void Session() {
    WaitForBodies();
    const int session = features_[kOverlaps] ? random_.Below(kSessionCount) : 0;
    if (!started_[session]) return Start(session);
    if (features_[kSnapshots] && random_.Percent(60)) return Add(step::Snapshot{session});
    if (session == 0 && random_.Percent(50)) return;
    Add(step::StopSession{session});
    started_[session] = false;
    if (session != 0) return;
    if (features_[kDetach] && !racing_ && random_.Percent(40)) Add(step::Detach{});
    if (random_.Percent(50)) Submit();
    Start(0);
  }

  // Only thread 0 starts and stops Sessions here, so that the ledger knows their order.
  void Race() {
    WaitForBodies();
    const int thread_before = thread_;
    racing_ = true;
    for (int left = random_.Between(8, 20); left > 0; --left) {
      thread_ = random_.Below(kThreadCount);
      Choose({{12, true, &Writer::Submit},
              {1, true, &Writer::Wait},
              {6, true, &Writer::Range},
              {3, thread_ == 0, &Writer::Session}});
    }
    racing_ = false;
    thread_ = thread_before;
  }

  Random random_;
  Features features_;
  Trigger trigger_ = random_.OneOf({Trigger::kRange, Trigger::kProfilerApi});
  std::vector<Step> steps_;
  int thread_ = 0;
  bool racing_ = false;
  bool bodies_may_run_ = false;
  std::array<int, kThreadCount> depth_{};
  std::array<bool, kGraphCount> built_{};
  std::array<bool, kAllocationCount> allocated_{};
  std::array<bool, kAllocationCount> managed_{};
  std::array<bool, kSessionCount> started_{};
};

}  // namespace

std::uint64_t GroupOf(std::uint64_t seed) {
  return seed / (kFamilies * kGroupSize) * kFamilies + seed % kFamilies;
}

Features FeaturesOf(std::uint64_t seed, const Mix& mix) {
  Random random(seed);
  Features wanted = (FamilyOf(seed) | mix.with) & ~mix.without;
  Features features = wanted;
  for (const auto& [feature, chance] : kChances) {
    if (random.Percent(chance)) features.set(feature);
  }
  const bool leads_group = seed / kFamilies % kGroupSize == 0;
  if (leads_group && random.Percent(60)) features.set(kLate);
  if (wanted[kDeviceLaunches] && !mix.real_gpu) wanted.set(kDeviceGraphs);
  for (auto pair = std::rbegin(kNeeds); pair != std::rend(kNeeds); ++pair) {
    if (wanted[pair->first]) wanted.set(pair->second);
  }
  features |= wanted;
  features &= ~mix.without;
  if (mix.real_gpu) features.reset(kDeviceGraphs);
  if (features[kDetach] && mix.real_gpu) features &= ~SetOf({kThreads, kGraphs});
  for (const auto& [feature, need] : kNeeds) {
    if (!features[need]) features.reset(feature);
  }
  return features;
}

Program Generate(std::uint64_t seed, const Mix& mix) {
  const Features features = FeaturesOf(seed, mix);
  return {seed, features, Writer(seed, features).Write()};
}

}  // namespace gpuprof::generator
