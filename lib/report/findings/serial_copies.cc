// serial_copies: a loop's uploads, kernels and downloads take turns, though a GPU can do all three
// at once.

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/intervals.h"
#include "lib/analyze/shape_names.h"
#include "lib/analyze/unseen_time.h"
#include "lib/report/findings/recurring_copies.h"
#include "lib/report/findings/search.h"

namespace gpuprof::impl {
namespace {

// Overlapping a smaller copy gains less than the streams and events for it cost.
constexpr std::int64_t kCopyWorthOverlapping = 256 << 10;

// How long each of a GPU's engines worked, and any of them.
struct EngineTimes {
  SeenBusyTime any;
  BusyTime uploads{}, kernels{}, downloads{};
};

// One device's work, from the loop's first copy to its last.
struct CopyLoop {
  explicit CopyLoop(const UnseenTime& unseen)
      : so_far{SeenBusyTime(unseen)}, at_last_copy(so_far) {}

  EngineTimes so_far, at_last_copy;
  std::int64_t copies = 0, bytes = 0, rounds = 0;
  Witnesses witnesses;
};

std::map<std::uint32_t, CopyLoop> CopyLoopsOf(const Search& search, const UnseenTime& unseen) {
  const Model& model = search.model;
  const RecurringCopies recurring(search);
  std::map<std::uint32_t, CopyLoop> by_device;
  search.selection.ForAllWork(search.process, [&](Kind kind, const Event& work, bool selected) {
    if (!work.timed()) return;
    const Shape& shape = model.ShapeOf(work);
    const Direction direction =
        kind == Kind::kCopy ? DirectionOf(kind, shape) : Direction::kUnknown;
    const bool uploads = direction == Direction::kHostToDevice;
    if (!uploads && direction != Direction::kDeviceToHost) {
      const auto loop = by_device.find(shape.device);
      if (loop == by_device.end()) return;
      EngineTimes& times = loop->second.so_far;
      times.kernels.Add(work.start, work.end);
      times.any.Add(work.start, work.end);
      return;
    }
    if (!selected || model.BytesOf(work) < kCopyWorthOverlapping || !recurring.Recurs(work)) return;
    CopyLoop& loop = by_device.try_emplace(shape.device, unseen).first->second;
    (uploads ? loop.so_far.uploads : loop.so_far.downloads).Add(work.start, work.end);
    loop.so_far.any.Add(work.start, work.end);
    loop.at_last_copy = loop.so_far;
    ++loop.copies;
    AddTo(loop.bytes, model.BytesOf(work));
    loop.rounds = std::max(loop.rounds, recurring.RoundsOf(work));
    loop.witnesses.Add(kind, work, work.duration());
  });
  return by_device;
}

}  // namespace

std::vector<Suspect> FindSerialCopies(const Search& search) {
  if (search.process.copies.empty()) return {};
  std::vector<Suspect> suspects;
  const UnseenTime unseen(search.process);
  for (const auto& [device, loop] : CopyLoopsOf(search, unseen)) {
    const EngineTimes& times = loop.at_last_copy;
    const std::int64_t copies_ns = times.uploads.busy() + times.downloads.busy();
    // At best, all the work takes as long as that of the busiest engine.
    const std::int64_t best_ns =
        std::max({times.uploads.busy(), times.kernels.busy(), times.downloads.busy()});
    const std::int64_t could_overlap_ns = copies_ns + times.kernels.busy() - best_ns;
    const std::int64_t serial_ns = times.any.busy() - best_ns;
    const bool mostly_serial = serial_ns > could_overlap_ns / 4 * 3;
    const bool matters = serial_ns > std::max(search.span_ns(), times.any.span()) / 6;
    if (!mostly_serial || !matters) continue;
    // A pipeline takes one round to fill and drain.
    const std::int64_t saving_ns = serial_ns - serial_ns / loop.rounds;
    suspects.push_back(
        {absl::StrCat(device), serial_ns, saving_ns,
         absl::StrCat(CountInWords(loop.copies, "copy"), " of ", SizeInWords(loop.bytes),
                      " in all took ", TimeInWords(copies_ns), ", and took turns with ",
                      TimeInWords(times.kernels.busy()),
                      " of kernels instead of overlapping them."),
         "If the rounds do not depend on each other, spread them over several streams, with "
         "cudaMemcpyAsync and pinned memory.",
         loop.witnesses});
  }
  return suspects;
}

}  // namespace gpuprof::impl
