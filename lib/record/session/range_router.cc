#include "lib/record/session/range_router.h"

#include <gpuprof/range.h>
#include <nvtx3/nvToolsExt.h>

#include <cstddef>
#include <string>
#include <utility>

#include "lib/base/environment.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"

namespace gpuprof {

std::atomic<bool> internal::ranges_wanted{true};

namespace impl {
namespace {

constexpr std::uint64_t kWentToNvtx = std::uint64_t{1} << 62;
constexpr std::uint64_t kWentToInjected = std::uint64_t{1} << 63;

thread_local RangeWatcher* thread_range_watcher = nullptr;

// Returns the Range's id. NVTX's pop ends the innermost range, which is another if ranges cross. So
// where a copy of gpuprof listens, a Range goes by its id.
std::uint64_t SendToNvtx(const RangeSpec& range, bool gpuprof_listens) {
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
  if (!gpuprof_listens) {
    nvtxRangePushEx(&event);
    return kWentToNvtx;
  }
  event.category = kNvtxCategoryOfRange;
  const nvtxRangeId_t id = nvtxRangeStartEx(&event);
  return id == 0 ? 0 : kWentToNvtx | id;
}

}  // namespace

RangeRouter::RangeRouter(RangeLog& log, ChildRanges& children, Bridges& bridges, Triggers triggers)
    : log_(log), children_(children), bridges_(bridges), triggers_(std::move(triggers)) {}

RangeRouter::Watch::Watch(RangeRouter& router, RangeWatcher* watcher)
    : router_(watcher == nullptr ? nullptr : &router) {
  if (router_ == nullptr) return;
  thread_range_watcher = watcher;
  router_->SetRoute(kToWatcher, true);
}

RangeRouter::Watch::~Watch() {
  if (router_ == nullptr) return;
  router_->SetRoute(kToWatcher, false);
  thread_range_watcher = nullptr;
}

// One that went through NVTX has the id of another log, or none.
std::uint64_t RangeRouter::ParentNamedBy(std::uint64_t token) {
  return (token & kWentToNvtx) != 0 ? 0 : token & kLogIdMask;
}

void RangeRouter::SetRoute(Route route, bool on) {
  if (on) {
    routes_ |= route;
  } else {
    routes_ &= ~route;
  }
  // Again if another thread changed the routes meanwhile.
  for (std::uint32_t seen = ~0U; seen != routes_;) {
    seen = routes_;
    internal::ranges_wanted = seen != 0;
  }
}

void RangeRouter::WatchBeforeCuda(EarlyWatcher watcher) {
  early_watcher_ = watcher;
  SetRoute(kBeforeCuda, true);
  SetRoute(kToLog, true);
}

// A program that links libgpuprof.so under `gpuprof run` is its own injected copy.
void RangeRouter::SendToParent() {
  routes_ = kToParent | (routes_ & (kToInjected | kUndecided));
  internal::ranges_wanted = routes_ != kToParent;
}

void RangeRouter::LookForListeners() {
  const std::string tool = Env(kNvtxInjectionVariable);
  const Bridge* injected = bridges_.Injected();
  if (injected != nullptr && injected->size > offsetof(Bridge, begin_child) &&
      tool == Env(kCudaInjectionVariable)) {
    nvtxInitialize(nullptr);  // which has that copy log ranges from before CUDA starts
    SetRoute(kToInjected, true);
  } else if ((routes_ & kToParent) == 0) {
    nvtx_tool_is_gpuprof_ = StartsWith(FileName(tool), "libgpuprof");
    // CUPTI only listens while gpuprof records, and 13.0.0 crashes if NVTX reaches it first.
    SetRoute(kToNvtx, !tool.empty() && !StartsWith(FileName(tool), "libcupti"));
  }
  SetRoute(kUndecided, false);
}

std::uint64_t RangeRouter::BeginAndTell(const RangeSpec& range) noexcept {
  const std::uint64_t id = BeginHere(range);
  // One that found no room in the log is never ended.
  if (thread_range_watcher != nullptr && (id & kLogIdMask) != 0)
    Quietly([&] { thread_range_watcher->OnBegin(range.name, id & kLogIdMask); });
  return id;
}

std::uint64_t RangeRouter::BeginElsewhere(const RangeSpec& range) noexcept {
  std::uint64_t id = 0;
  Quietly([&] {
    if ((routes_ & kUndecided) != 0) LookForListeners();
    if ((routes_ & kToInjected) != 0) {
      const std::int64_t* number = (range.flags & kRangeNumbered) != 0 ? &range.number : nullptr;
      id = bridges_.Injected()->begin_child(range.name.data(), range.name.size(), number,
                                            range.parent);
      if (id != 0) id |= kWentToInjected;
    } else if ((routes_ & kToNvtx) != 0) {
      id = SendToNvtx(range, nvtx_tool_is_gpuprof_);
    }
  });
  return id;
}

std::uint64_t RangeRouter::BeginWatched(const RangeSpec& range) noexcept {
  if ((routes_ & kToParent) != 0) return children_.Begin(range);
  std::uint64_t id = 0;
  const bool begun = Quietly([&] {
    if ((routes_ & kBeforeCuda) != 0) early_watcher_.load()(range);
    if ((routes_ & kBeforeCuda) != 0) children_.NoteUnrecorded();
    if ((routes_ & kToTriggers) != 0 && range.type != kMark) {
      id = triggers_.begin(range);
    } else if ((routes_ & kToLog) != 0) {
      id = log_.Begin(range);
    }
  });
  if (!begun) ++log_.budget().lost;
  return id;
}

void RangeRouter::End(std::uint64_t id) noexcept {
  if ((id & kWentToInjected) != 0) return bridges_.Injected()->end(id & ~kWentToInjected);
  if (id == kWentToNvtx) return static_cast<void>(nvtxRangePop());
  if ((id & kWentToNvtx) != 0) return nvtxRangeEnd(id & ~kWentToNvtx);
  const std::uint64_t log_id = id & kLogIdMask;
  const std::uint32_t routes = routes_.load(std::memory_order_relaxed);
  if ((routes & kToParent) != 0) return children_.End(log_id);
  if ((routes & kToWatcher) != 0 && thread_range_watcher != nullptr)
    Quietly([&] { thread_range_watcher->OnEnd(log_id); });
  // Even with no Session open: the next one must not think that the range still is.
  if (log_id != 0) log_.End(log_id);
  if ((id & kIsTrigger) != 0) Quietly([&] { triggers_.end(log_id); });
}

// Neither NVTX nor a forked child's mailbox can carry it, so there the range declares nothing.
void RangeRouter::Declare(std::uint64_t id, std::uint32_t type, std::uint64_t amount) noexcept {
  if ((id & kWentToInjected) != 0) {
    const Bridge& injected = *bridges_.Injected();
    if (injected.size > offsetof(Bridge, declare))
      injected.declare(id & ~kWentToInjected, type, amount);
    return;
  }
  if ((id & kWentToNvtx) != 0 || (routes_ & kToParent) != 0) return;
  if (const std::uint64_t log_id = id & kLogIdMask) log_.Declare(log_id, type, amount);
}

}  // namespace impl
}  // namespace gpuprof
