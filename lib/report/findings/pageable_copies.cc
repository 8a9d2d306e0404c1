// pageable_copy and pageable_async_copy: the driver stages pageable memory through a buffer of its
// own. That is slower than a copy of pinned memory, and holds the host even if the call is async.

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/shape_names.h"
#include "lib/report/findings/recurring_copies.h"
#include "lib/report/findings/search.h"
#include "lib/report/idle_time.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kMuchPageableMemory = 1 << 20;
constexpr std::int64_t kManyPageableCopies = 8;
// A smaller blocking copy is no faster when it is pinned.
constexpr std::int64_t kLargePageableCopy = 64 << 10;
constexpr char kPinThem[] =
    "Allocate those buffers once with cudaMallocHost, or pin them once with cudaHostRegister.";

bool StagesPageableMemory(const Shape& copy) {
  const Direction direction = DirectionOf(Kind::kCopy, copy);
  const bool uploads = direction == Direction::kHostToDevice;
  if (!uploads && direction != Direction::kDeviceToHost) return false;
  return MemoryKindOf(uploads ? copy.source_memory : copy.target_memory) == MemoryKind::kPageable;
}

// What the PCI Express link of that generation of GPU carries. The trace does not name the link.
double PinnedBytesPerNs(const DeviceInfo* device) {
  const std::uint32_t generation = device != nullptr ? device->compute_major : 0;
  if (generation >= 9) return 50;
  return generation == 8 ? 25 : 12;
}

// Without a loop of kernels, the copies are the program's work and not its set-up. A filter that
// hides the loop's kernels does not take the loop away.
bool HasLoopOfKernels(const Search& search) {
  const internal::Criteria& filter = search.selection.criteria();
  if (!filter.kernel && !filter.stream && !filter.thread) return search.kernels() >= kLoopRounds;
  const Array<Event>& kernels = search.process.kernels;
  const auto is_steady = [&](const Event& kernel) { return !search.IsSetUp(kernel); };
  return std::count_if(kernels.begin(), kernels.end(), is_steady) >= kLoopRounds;
}

struct PageableTraffic {
  std::int64_t copies = 0, bytes = 0;
  std::int64_t host_ns = 0;    // in their calls
  std::int64_t own_ns = 0;     // to stage and copy, which leaves out waiting for earlier work
  std::int64_t pinned_ns = 0;  // what they would take if pinned
  Witnesses witnesses;
};

// Of the calls that are async, or of those that are not.
PageableTraffic PageableTrafficOf(const Search& search, bool async) {
  const Model& model = search.model;
  const Array<Event>& copies = search.process.copies;
  const auto staged = [&](const Event& copy) { return StagesPageableMemory(model.ShapeOf(copy)); };
  PageableTraffic traffic;
  if (std::none_of(copies.begin(), copies.end(), staged)) return traffic;

  const RecurringCopies recurring(search);
  const bool has_loop = HasLoopOfKernels(search);
  std::vector<bool> timed_already(search.process.calls.size());  // one call may make many copies
  ForEachIdleGap(search.selection, search.process, [&](const IdleGap& gap) {
    const Event& copy = *gap.work;
    if (gap.kind != Kind::kCopy || !staged(copy) || gap.call == nullptr) return;
    const Event& call = *gap.call;
    if (!model.Does(call, kCopiesMemory) || model.Does(call, kBlocks) == async) return;
    const std::int64_t bytes = model.BytesOf(copy);
    if (!async && bytes < kLargePageableCopy) return;
    if (has_loop && !recurring.Recurs(copy)) return;

    const Shape& shape = model.ShapeOf(copy);
    traffic.copies += std::max<std::uint32_t>(1, shape.copies);
    AddTo(traffic.bytes, bytes);
    const double rate = PinnedBytesPerNs(search.process.Device(shape.device));
    AddTo(traffic.pinned_ns, static_cast<std::int64_t>(static_cast<double>(bytes) / rate));
    traffic.witnesses.Add(Kind::kCopy, copy, bytes);
    const std::size_t index = search.process.calls.IndexOf(call);
    if (timed_already[index]) return AddTo(traffic.own_ns, copy.duration());
    timed_already[index] = true;
    AddTo(traffic.host_ns, call.duration());
    const std::int64_t began = std::clamp(call.start, gap.start, gap.end);
    AddTo(traffic.own_ns, std::max(call.end, copy.end) - began - gap.held_ns);
  });
  return traffic;
}

// A program that runs straight through fills each of its buffers once, and reads it once.
bool CopiesRepeat(const Search& search, std::int64_t copies) {
  if (HasLoopOfKernels(search)) return true;
  const Array<MemoryEvent>& records = search.process.allocations;
  const std::int64_t buffers =
      std::count_if(records.begin(), records.end(), [&](const MemoryEvent& record) {
        const Shape& shape = search.model.ShapeOf(record);
        return shape.type == kAllocate && MemoryKindOf(shape.target_memory) == MemoryKind::kDevice;
      });
  return copies >= kManyPageableCopies && copies > 2 * buffers;
}

}  // namespace

std::vector<Suspect> FindPageableCopy(const Search& search) {
  constexpr std::int64_t kLeastPercentOfRun = 5;
  const PageableTraffic traffic = PageableTrafficOf(search, false);
  const std::int64_t saving_ns = traffic.own_ns - traffic.pinned_ns;
  if (traffic.bytes < kMuchPageableMemory || !CopiesRepeat(search, traffic.copies)) return {};
  if (saving_ns <= search.span_ns() / 100 * kLeastPercentOfRun) return {};
  return {{"", traffic.own_ns, saving_ns,
           absl::StrCat(CountInWords(traffic.copies, "blocking copy"), " of ",
                        SizeInWords(traffic.bytes), " in all used pageable host memory, and took ",
                        TimeInWords(traffic.own_ns), ". Pinned, they would take about ",
                        TimeInWords(traffic.pinned_ns), "."),
           kPinThem, traffic.witnesses}};
}

std::vector<Suspect> FindPageableAsyncCopy(const Search& search) {
  const PageableTraffic traffic = PageableTrafficOf(search, true);
  if (traffic.bytes < kMuchPageableMemory) return {};
  return {
      {"", traffic.host_ns, traffic.own_ns - traffic.pinned_ns,
       absl::StrCat(CountInWords(traffic.copies, "async copy"), " of ", SizeInWords(traffic.bytes),
                    " in all used pageable host memory, and so held the host for ",
                    TimeInWords(traffic.host_ns), "."),
       kPinThem, traffic.witnesses}};
}

}  // namespace gpuprof::impl
