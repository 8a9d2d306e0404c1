#include "lib/record/session/range_router.h"

#include <gpuprof/range.h>
#include <nvtx3/nvToolsExt.h>

#include <string>

#include "lib/base/environment.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/record/session/runtime.h"

namespace gpuprof {

std::atomic<bool> internal::ranges_wanted{true};

namespace impl {
namespace {

std::atomic<std::uint32_t> routes{kUndecided};
std::atomic<bool> dropping{false};

// Bits of a range's id, above those that the log uses.
constexpr std::uint64_t kWentToNvtx = std::uint64_t{1} << 62;
constexpr std::uint64_t kIsTrigger = std::uint64_t{1} << 61;
constexpr std::uint64_t kLogIdMask = (std::uint64_t{1} << 60) - 1;

[[gnu::noinline]] std::uint64_t PassToNvtx(const RangeSpec& range) noexcept {
  std::uint64_t id = 0;
  Quietly([&] {
    if ((routes & kUndecided) != 0) {
      // CUPTI only listens while gpuprof records, and 13.0.0 crashes if NVTX reaches it first.
      const std::string tool = Env(kNvtxInjectionVariable);
      SetRangeRoute(kToNvtx, !tool.empty() && !StartsWith(FileName(tool), "libcupti"));
      SetRangeRoute(kUndecided, false);
    }
    if ((routes & kToNvtx) == 0 || dropping) return;
    const std::string name(range.name);
    nvtxEventAttributes_t event{};
    event.version = NVTX_VERSION;
    event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = name.c_str();
    if ((range.flags & kRangeNumbered) != 0) {
      event.payloadType = NVTX_PAYLOAD_TYPE_INT64;
      event.payload.llValue = range.number;
    }
    nvtxRangePushEx(&event);
    id = kWentToNvtx;
  });
  return id;
}

[[gnu::noinline]] std::uint64_t BeginWatched(const RangeSpec& range) noexcept {
  if (range.type == kMark) return LogRangeBegin(range);
  return Guarded(
      [&] {
        // The window opens first, so that the range lies inside it.
        Registry::Recordings triggered = Registry::Get().OnRangeBegin(range.domain, range.name);
        const std::uint64_t id = LogRangeBegin(range);
        if (triggered.empty()) return id;
        Registry::Get().EndWithRange(id, std::move(triggered));
        return id | kIsTrigger;
      },
      [](const Status&) { return std::uint64_t{0}; });
}

}  // namespace

void SetRangeRoute(RangeRoute route, bool on) {
  if (on) {
    routes |= route;
  } else {
    routes &= ~route;
  }
  // Again if another thread changed the routes meanwhile.
  for (std::uint32_t seen = ~0U; seen != routes;) {
    seen = routes;
    internal::ranges_wanted = seen != 0;
  }
}

void DropRanges() {
  dropping = true;
  routes = 0;
  internal::ranges_wanted = false;
}

std::uint64_t BeginOwnRange(const RangeSpec& range) noexcept {
  const std::uint32_t now = routes.load(std::memory_order_acquire);
  if ((now & kToTriggers) != 0) return BeginWatched(range);
  return (now & kToLog) != 0 ? LogRangeBegin(range) : 0;
}

}  // namespace impl

std::uint64_t internal::BeginRange(std::string_view name, const std::int64_t* number,
                                   std::uint64_t parent) noexcept {
  using namespace impl;  // NOLINT(google-build-using-namespace)
  const RangeSpec range{name,
                        {},
                        kPushPop,
                        number != nullptr ? kRangeNumbered : 0U,
                        number != nullptr ? *number : 0,
                        parent & kLogIdMask};
  return (routes.load(std::memory_order_relaxed) & kToLog) != 0 ? BeginOwnRange(range)
                                                                : PassToNvtx(range);
}

void internal::EndRange(std::uint64_t id) noexcept {
  using namespace impl;  // NOLINT(google-build-using-namespace)
  if (dropping.load(std::memory_order_relaxed)) return;
  // Even with no Session open: the next one must not think that the range still is.
  if ((id & kLogIdMask) != 0) LogRangeEnd(id & kLogIdMask);
  if ((id & kWentToNvtx) != 0) nvtxRangePop();
  if ((id & kIsTrigger) != 0) Quietly([&] { Registry::Get().OnRangeEnd(id & kLogIdMask); });
}

}  // namespace gpuprof
