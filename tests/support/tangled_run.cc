#include "tests/support/tangled_run.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "lib/format/frame_writer.h"
#include "tests/support/synthetic.h"

namespace gpuprof::testing {
namespace {

class Tangler {
 public:
  explicit Tangler(std::mt19937& random) : random_(random) {}

  std::vector<impl::Segment> Run(int rank) {
    trace_.process.producer = "gpuprof 1.3.0";
    trace_.process.rank = rank;
    trace_.process.pid += static_cast<std::uint32_t>(rank);
    trace_.process.threads = {{1, "main"}, {2, has_worker_ ? "pt_autograd_0" : "helper"}};
    trace_.Allocate(kManaged, 1 << 20, 1);
    trace_.Allocate(kSmall, 4096, 2);
    AddOpenRange("training", 5, Chance(2) ? kTangledRunNs : 0);
    for (std::int64_t at = 1000; at < kTangledRunNs - kStepNs; at += kStepNs) AddStep(at);
    const std::vector<impl::WindowInfo> windows = Chance(4) ? Sample() : ChooseWindow();
    const bool wraps = windows.size() < 2 && Chance(4);
    if (wraps) WrapIds();
    Disorder();
    std::vector<impl::Segment> segments = Write(windows, static_cast<std::uint64_t>(rank) + 1);
    // Slices refuse a graph that has lost its call among ids that wrap.
    if (Chance(6) && !wraps) segments.erase(segments.begin() + 2);
    return segments;
  }

 private:
  static constexpr std::int64_t kStepNs = 20000;
  static constexpr std::uint64_t kManaged = 0x7F0000000000;
  static constexpr std::uint64_t kSmall = 0x7F0001000000;

  std::int64_t Below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(limit));
  }
  bool Chance(std::int64_t one_in) { return Below(one_in) == 0; }
  bool Loses() { return lossy_ && Chance(60); }
  std::int64_t Delay() { return Chance(25) ? Below(kTangledRunNs / 4) : Below(3000) - 20; }

  // As the recorder writes it: again and again, and closed if `end` is not 0.
  void AddOpenRange(const std::string& name, std::int64_t start, std::int64_t end) {
    const Synthetic::Entry closed = trace_.Range(name, start, end);
    if (end == 0) trace_.entries.pop_back();
    for (std::int64_t now = start + 100; now < kTangledRunNs * 3 / 4; now += 70000) {
      Synthetic::Entry& open = trace_.entries.emplace_back(closed);
      open.shape.flags = impl::kRangeOpen;
      open.row.end = Synthetic::kOrigin + now;
    }
  }

  void AddStep(std::int64_t at) {
    const std::uint64_t step = trace_.Range("step", at, at + kStepNs - 100).row.id;
    trace_.Range("forward", at + 100, at + 8000);
    if (Chance(4)) trace_.Range("overlap", at + 7000, at + 9000 + Below(3 * kStepNs));
    trace_.Range("backward", at + 9000, at + 19000);
    Synthetic::Entry& other = trace_.Range("aside", at + 9500, at + 12000 + Below(6000), 2);
    if (has_tokens_ && Chance(3)) other.row.address = Chance(2) || token_ == 0 ? step : token_;
    if (Chance(10)) token_ = step;
    // Who waits for the worker is then told only by launches that lie far away.
    const bool main_rests = at > kTangledRunNs / 3 && at < kTangledRunNs * 4 / 5;
    for (std::int64_t call = at + 200; call < at + 18000; call += 500 + Below(3000))
      AddWork(call, call > at + 9000 || main_rests ? 2 : 1);
    if (has_loader_ && at < kTangledRunNs / 2 && Chance(15)) AddWork(at + 19000, 3);
    AddPaging(at);
    AddCollective(at);
  }

  // As torch.profiler tells of one: a range around its launch, if it has one.
  void AddCollective(std::int64_t at) {
    if (!has_collectives_ || Chance(3)) return;
    Synthetic::Entry& call = trace_.Range("nccl:all_reduce", at + 19100, at + 19300);
    call.shape.flags = impl::kRangeNumbered;
    call.row.value = static_cast<std::uint64_t>(Below(9000));
    for (std::int64_t kernel = Below(3); kernel > 0; --kernel) {
      const std::int64_t start = at + 19300 + Delay();
      trace_
          .Kernel("ncclDevKernel_AllReduce", at + 19100 + 50 * kernel, start,
                  start + Below(Chance(20) ? kTangledRunNs / 4 : kStepNs))
          .shape.stream = 8;
    }
  }

  void AddWork(std::int64_t at, std::uint32_t thread) {
    const std::int64_t start = at + 30 + Delay();
    if (Chance(8)) {
      trace_
          .Copy(static_cast<std::uint32_t>(1 + Below(2)), static_cast<std::uint64_t>(Below(9000)),
                at, start, start + Below(900))
          .shape.copies = Chance(5) ? 7 : 0;
    } else if (Chance(12)) {
      AddGraph(at, start, thread);
    } else if (Chance(30)) {
      trace_.Call("cudaMalloc_v3020", at, thread).shape.result = 2;
      return;
    } else {
      const std::int64_t ns = Chance(100) ? Below(kTangledRunNs / 3) : 10 * Below(200);
      trace_.Kernel("kernel" + std::to_string(Below(5)), at, start, start + ns, thread)
          .shape.stream = static_cast<std::uint32_t>(7 + Below(2));
      if (Loses()) return trace_.LoseCall();
      if (Loses()) trace_.entries.back().row.start = 0;
    }
    if (Loses()) trace_.entries.pop_back();
  }

  void AddGraph(std::int64_t at, std::int64_t start, std::uint32_t thread) {
    Synthetic::Entry node = trace_.Kernel("node", at, start, start + 500, thread);
    trace_.entries.pop_back();
    trace_.entries.back().name = "cudaGraphLaunch_v10000";
    for (std::uint64_t number = 0; number < 4; ++number) {
      node.shape.graph_node = std::uint64_t{3} << 32 | number;
      trace_.entries.push_back(node);
      node.row.start = node.row.end + Below(30000);
      node.row.end = node.row.start + 500;
    }
  }

  void AddPaging(std::int64_t at) {
    if (!has_paging_) return;
    const auto type = static_cast<std::uint32_t>(1 + Below(4));
    const std::int64_t start = at + Below(kStepNs);
    trace_.Um(type, kManaged + 65536 * static_cast<std::uint64_t>(Below(16)),
              type == impl::kUmGpuFault ? 3 : 4096, start,
              start + (type == impl::kUmCpuFault ? 0 : Below(2 * kStepNs)));
    // The pages beside a small allocation are its padding, until the program uses one.
    trace_.Um(impl::kUmToDevice, kSmall + 65536, 4096, start, start + 100).shape.flags =
        Chance(40) ? impl::kByFault : impl::kByDriver;
    // Only later work on its stream shows that it ended.
    if (Chance(20)) trace_.Call("cudaMemPrefetchAsync_v8000", at + 19500).shape.stream = 9;
    if (Chance(40)) trace_.Kernel("after", at + 19600, at + 19700, at + 19800).shape.stream = 9;
  }

  std::vector<impl::WindowInfo> ChooseWindow() {
    impl::WindowInfo window = trace_.window;
    window.end_ns = Synthetic::kOrigin + kTangledRunNs;
    if (Chance(8)) return {};
    window.closed = !Chance(5);
    if (Chance(2)) return {window};
    window.begin_ns += Below(kTangledRunNs / 5);
    window.end_ns -= Below(kTangledRunNs / 5);
    window.shared_begin = window.shared_end = true;
    if (Chance(3)) window.retained_from_ns = window.begin_ns - Below(100000);
    return {window};
  }

  // Five windows, before each of which CUPTI is attached anew and begins its ids again.
  std::vector<impl::WindowInfo> Sample() {
    constexpr std::int64_t kPeriodNs = kTangledRunNs / 5;
    constexpr std::int64_t kAttachNs = 50000;
    const auto period_of = [](const impl::Row& row) {
      return (row.start - Synthetic::kOrigin) / kPeriodNs;
    };
    std::map<std::int64_t, std::uint64_t> first_ids;  // by period
    std::map<std::uint64_t, std::int64_t> periods;    // by the id of a call
    std::vector<Synthetic::Entry> kept;
    for (Synthetic::Entry& entry : trace_.entries) {
      if (entry.kind != impl::Kind::kRange && entry.kind != impl::Kind::kUm) {
        const std::int64_t period = period_of(entry.row);
        // Detaching waits for the work, so none runs in a later attachment.
        if (entry.row.start == 0 ||
            periods.try_emplace(entry.row.id, period).first->second != period)
          continue;
        // Work without its call just after attaching may bring slices a doubt of their own.
        const bool attaching = (entry.row.start - Synthetic::kOrigin) % kPeriodNs < kAttachNs;
        if (attaching && impl::IsGpuWork(entry.kind)) continue;
        entry.row.id -= first_ids.try_emplace(period, entry.row.id - 1).first->second;
      }
      kept.push_back(std::move(entry));
    }
    trace_.entries = std::move(kept);
    std::vector<impl::WindowInfo> windows;
    for (std::int64_t attached = 0; attached < kTangledRunNs; attached += kPeriodNs) {
      impl::WindowInfo& window = windows.emplace_back(trace_.window);
      window.id = windows.size();
      window.sampled.emplace().attach_ns = kAttachNs;
      window.begin_ns += attached + window.sampled->attach_ns;
      window.end_ns = window.begin_ns + kPeriodNs / 2;
      window.closed = window.shared_begin = window.shared_end = true;
    }
    return windows;
  }

  // The odd ones alone, so that none is 0.
  void WrapIds() {
    for (Synthetic::Entry& entry : trace_.entries) {
      if (entry.kind != impl::Kind::kRange) entry.row.id = 2 * entry.row.id + UINT32_MAX - 1500;
    }
  }

  std::vector<impl::Segment> Write(std::vector<impl::WindowInfo> windows, std::uint64_t stream) {
    impl::FrameWriter frames;
    impl::PacketId id{stream, 0};
    std::vector<impl::Segment> segments;
    const auto write = [&](const auto& content) {
      ++id.sequence;
      segments.push_back(impl::Segment::InMemory(frames.Write(id, content)));
    };
    impl::ChunkBuilder chunks(write, static_cast<std::size_t>(Chance(3) ? 40 : 256 + Below(200)));
    for (Synthetic::Entry& entry : trace_.entries) {
      entry.shape.name = chunks.Name(entry.name);
      chunks.Add(entry.kind, entry.shape, entry.row);
    }
    chunks.Cut();
    for (impl::WindowInfo& window : windows) {
      window.last_chunk = id.sequence;
      window.rows = trace_.entries.size();
      write(window);
    }
    write(trace_.process);
    return segments;
  }

  // Records come when they end, and some much later.
  void Disorder() {
    std::vector<std::pair<std::int64_t, Synthetic::Entry>> arrivals;
    for (Synthetic::Entry& entry : trace_.entries)
      arrivals.emplace_back(entry.row.end + Delay(), std::move(entry));
    std::stable_sort(arrivals.begin(), arrivals.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    trace_.entries.clear();
    for (auto& [time, entry] : arrivals) trace_.entries.push_back(std::move(entry));
  }

  std::mt19937& random_;
  const bool lossy_ = Chance(2);
  const bool has_worker_ = Chance(2);
  const bool has_loader_ = Chance(2);
  const bool has_tokens_ = Chance(3);
  const bool has_paging_ = Chance(2);
  const bool has_collectives_ = Chance(2);
  std::uint64_t token_ = 0;  // of a step that is long over
  Synthetic trace_;
};

}  // namespace

std::vector<impl::Segment> TangledRun(std::mt19937& random, int rank) {
  return Tangler(random).Run(rank);
}

}  // namespace gpuprof::testing
