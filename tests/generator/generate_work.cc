#include "tests/generator/generate_work.h"

namespace gpuprof::generator {
namespace {

Work RandomKernel(Random& random) {
  Work work;
  work.way = random.OneOf({Way::kChevrons, Way::kRuntime, Way::kExtended, Way::kDriver});
  work.kernel = static_cast<Kernel>(random.Below(kSteerKernel));
  work.block = random.OneOf({32, 96, 256});
  work.shared_bytes = random.OneOf({0, 0, 0, 40 << 10});
  work.spin_us = random.OneOf({0, 0, 0, 0, 0, 20, 20, 100});
  return work;
}

Work RandomTransfer(Random& random) {
  Work work;
  work.kind = random.Percent(70) ? Work::kCopy : Work::kMemset;
  work.way = Way::kAsync;
  work.bytes = random.OneOf<std::int64_t>({4, 64, 1000, 4096, kMaxCopyBytes / 2});
  if (work.kind == Work::kCopy) {
    work.direction = random.OneOf(
        {Direction::kHostToDevice, Direction::kDeviceToHost, Direction::kDeviceToDevice});
  }
  return work;
}

// CUDA allows neither host functions nor memory in a conditional's body, and neither conditionals
// nor memory in a child graph.
enum class Nesting { kTop, kLoop, kIf, kChild };

std::vector<Work> RandomNodes(Random& random, Features features, Nesting place) {
  std::vector<Work> nodes(random.Between(place == Nesting::kTop && random.Percent(5) ? 0 : 1, 3));
  for (Work& node : nodes) {
    const bool top = place == Nesting::kTop;
    if (top && features[kConditionals] && random.Percent(25)) {
      node.kind = Work::kWhile;
      node.times = random.Between(1, 5);
      node.body = RandomNodes(random, features, Nesting::kLoop);
    } else if ((top || place == Nesting::kLoop) && features[kConditionals] &&
               random.Percent(top ? 25 : 8)) {
      node.kind = Work::kIf;
      node.times = random.Percent(65) ? 1 : 0;
      node.body = RandomNodes(random, features, Nesting::kIf);
    } else if (top && random.Percent(12)) {
      node.kind = Work::kChild;
      node.body = RandomNodes(random, features, Nesting::kChild);
    } else if (top && random.Percent(5)) {
      node.kind = Work::kHostFunction;
    } else {
      const bool may_transfer = top || place == Nesting::kChild || features[kBodyTransfers];
      node = may_transfer && random.Percent(35) ? RandomTransfer(random) : RandomKernel(random);
    }
  }
  return nodes;
}

void VaryKernel(Random& random, Features features, Work& work) {
  if (random.Percent(25))
    work.way = random.OneOf({Way::kCluster, Way::kCooperative, Way::kDriverExtended});
  if (features[kFailedCalls] && random.Percent(15)) work.way = Way::kRefused;
  if (random.Percent(20)) work.times = random.Between(2, 6);
}

void VaryCopy(Random& random, Features features, step::Submit& submit) {
  Work& work = submit.work;
  work.way =
      random.OneOf({Way::kAsync, Way::kAsync, Way::kBlocking, Way::kDriverAsync, Way::kPitched});
  const bool can_batch = features[kBatches] && submit.stream >= kBlockingStream;
  if (can_batch && random.Percent(40)) {
    work.way = Way::kBatch;
    work.times = random.Between(2, kMaxBatch);
  }
  if (work.way != Way::kAsync && work.way != Way::kBlocking) return;
  work.pageable = work.direction != Direction::kDeviceToDevice && random.Percent(35);
  if (features[kFailedCalls] && random.Percent(10)) work.bytes = 0;
}

void VaryMemset(Random& random, Work& work) {
  work.way = random.OneOf({Way::kAsync, Way::kBlocking, Way::kDriverAsync, Way::kPitched});
  if (work.way == Way::kBlocking && random.Percent(30)) work.direction = Direction::kDeviceToHost;
}

}  // namespace

Stream RandomStream(Random& random, Features features) {
  if (features[kSecondContext] && random.Percent(25)) return kOtherContextStream;
  return static_cast<Stream>(random.Below(kOtherContextStream));
}

step::Submit RandomSubmit(Random& random, Features features) {
  const Stream stream = RandomStream(random, features);
  step::Submit submit{random.Percent(55) ? RandomKernel(random) : RandomTransfer(random), stream};
  Work& work = submit.work;
  if (work.kind == Work::kKernel) VaryKernel(random, features, work);
  if (work.kind == Work::kCopy) VaryCopy(random, features, submit);
  if (work.kind == Work::kMemset) VaryMemset(random, work);
  if (work.way == Way::kBlocking) submit.stream = kDefaultStream;
  if (random.Percent(2)) {
    work = {};
    work.kind = Work::kHostFunction;
  }
  return submit;
}

std::vector<Action> RandomPipeline(Random& random) {
  std::vector<Action> steps;
  steps.emplace_back(step::BeginRange{RangeKind::kOwn, "pipeline", -1, 1 << 30, 3 << 28});
  Work kernel;
  kernel.spin_us = 5000;
  steps.emplace_back(step::Submit{kernel, kNonBlockingStream});
  if (random.Percent(50)) steps.emplace_back(step::WaitForStream{kNonBlockingStream});
  steps.emplace_back(step::Sleep{2500});
  Work copy;
  copy.kind = Work::kCopy;
  copy.way = Way::kAsync;
  copy.direction = Direction::kHostToDevice;
  copy.bytes = 4096;
  steps.emplace_back(step::Submit{copy, kRenewedStream});
  steps.emplace_back(step::WaitForStream{kRenewedStream});
  steps.emplace_back(step::WaitForStream{kNonBlockingStream});
  steps.emplace_back(step::EndRange{0});
  return steps;
}

step::BuildGraph RandomGraph(Random& random, Features features) {
  step::BuildGraph build{random.Below(kGraphCount), RandomNodes(random, features, Nesting::kTop),
                         random.Percent(50), random.Percent(25)};
  if (features[kGraphMemory] && IsFlat(build.nodes) && random.Percent(60)) {
    Work scratch;
    scratch.kind = Work::kScratchMemory;
    scratch.bytes = 1 << 20;
    build.nodes.push_back(scratch);
    build.captured = true;
  }
  return build;
}

}  // namespace gpuprof::generator
