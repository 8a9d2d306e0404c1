// Chooses how to read a trace. slice_walk.cc has WalkSlices.

#include "lib/analyze/slices.h"

#include <memory>
#include <utility>

#include "lib/analyze/parts.h"
#include "lib/analyze/read_limit.h"
#include "lib/base/guard.h"

namespace gpuprof::impl {
namespace {

// A smaller model is read in a tenth of a second, and then all of it is checked for losses.
constexpr std::uint64_t kQuickModelBytes = 64 << 20;

class ReadChoice {
 public:
  ReadChoice(const UnreadTrace& unread, std::uint64_t limit)
      : unread_(unread),
        limit_(limit),
        estimate_(EstimateModelBytes(Storage::Of(unread.trace)->segments())) {}

  // `leaves_room` asks for a whole read only if the tables would fit beside it.
  [[nodiscard]] Result<std::optional<Trace>> Read(const internal::Criteria& criteria,
                                                  const TimeNeeds& needs, bool leaves_room) const {
    // Instances are counted from the trace's begin.
    const bool by_time = (criteria.from_ns || criteria.to_ns) && criteria.instances.empty();
    const bool roomy = estimate_ <= limit_ && estimate_ / 5 * 7 <= limit_ + kWorkingRoomBytes;
    const bool excerpt_first = !roomy || (needs.only_nearby && estimate_ > kQuickModelBytes);
    if (by_time && excerpt_first) {
      if (std::optional<Trace> excerpt = Excerpt(criteria, needs)) return excerpt;
    }
    // The estimate for an older file may be high, so only a try can rule it out.
    if (leaves_room ? roomy : estimate_ / 2 <= limit_) {
      const Status whole = ModelOf(unread_.trace, unread_.hooks)->status;
      if (whole.ok()) return std::optional(unread_.trace);
      if (whole.code() != StatusCode::kResourceExhausted) return whole;
    }
    return by_time && !excerpt_first ? Excerpt(criteria, needs) : std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<Trace> Excerpt(const internal::Criteria& criteria,
                                             const TimeNeeds& needs) const {
    std::shared_ptr<const Model> model = ReadExcerpt(unread_, limit_, criteria, needs.all_memory);
    if (!model) return std::nullopt;
    Trace trace = Storage::MakeTrace(Storage::Of(unread_.trace)->segments());
    Storage::Of(trace)->Decoded([&] { return model; });
    return trace;
  }

  const UnreadTrace& unread_;
  const std::uint64_t limit_;
  const std::uint64_t estimate_;
};

Result<std::optional<Trace>> ReadAsFits(const UnreadTrace& unread, const Filter& filter,
                                        const TimeNeeds& needs, bool leaves_room) {
  const Result<std::uint64_t> limit = ReadLimit();
  if (!limit.ok()) return limit.status();
  return Guarded([&] {
    return ReadChoice(unread, *limit).Read(internal::Access::Data(filter), needs, leaves_room);
  });
}

}  // namespace

Result<Trace> ReadFor(const UnreadTrace& unread, const Filter& filter, const TimeNeeds& needs) {
  const Result<std::optional<Trace>> trace = ReadAsFits(unread, filter, needs, false);
  if (!trace.ok()) return trace.status();
  if (*trace) return **trace;
  const internal::Criteria& criteria = internal::Access::Data(filter);
  const char* remedy = "Choose a short time with --time, read fewer files at once";
  if (criteria.from_ns || criteria.to_ns) remedy = "Choose a shorter time";
  if (!criteria.instances.empty()) remedy = "Use --time in place of --skip and --count";
  return OverReadLimit("Reading this trace", *ReadLimit(), remedy);
}

Result<std::optional<Trace>> ReadUnlessLarge(const UnreadTrace& unread, const Filter& filter,
                                             const TimeNeeds& needs) {
  return ReadAsFits(unread, filter, needs, true);
}

Result<Selection> ForEachSlice(const UnreadTrace& unread, const Filter& filter,
                               const std::vector<SliceVisitor>& visitors) {
  Result<std::optional<Trace>> trace = ReadUnlessLarge(unread, filter, {});
  if (trace.ok() && !*trace) {
    Result<Selection> outline = WalkSlices(unread, filter, visitors);
    if (outline.status().code() != kNotInSlices) return outline;
    trace = ReadAsFits(unread, filter, {}, false);
    if (trace.ok() && !*trace) return outline;
  }
  if (!trace.ok()) return trace.status();
  Result<Selection> selection = Selection::Make(**trace, filter);
  if (!selection.ok()) return selection;
  for (const SliceVisitor& visitor : visitors) {
    if (Status visited = visitor(*selection); !visited.ok()) return visited;
  }
  return selection;
}

}  // namespace gpuprof::impl
