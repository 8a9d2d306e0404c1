#include "lib/analyze/read_limit.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "lib/base/environment.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace gpuprof::impl {
namespace {

// A thread reports to the shared count only in steps of this, so that threads do not contend.
constexpr std::int64_t kMeterStepBytes = 64 << 10;

std::atomic<void (*)()> meter_on_excess = nullptr;
std::atomic<std::int64_t> meter_room = 0;

std::uint64_t UsualReadLimit() {
  static const auto half =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2);
  return half;
}

}  // namespace

Result<std::uint64_t> ReadLimit() {
  const std::string text = Env(kReadLimitVariable);
  if (text.empty()) return UsualReadLimit();
  if (const auto bytes = ParseBytes(text)) return static_cast<std::uint64_t>(*bytes);
  return Status(StatusCode::kInvalidArgument, "GPUPROF_READ_LIMIT cannot be " + Quoted(text) + ".",
                "Give a size such as 8GiB.");
}

Status OverReadLimit(const std::string& what, std::uint64_t limit, const std::string& remedy) {
  return {StatusCode::kResourceExhausted,
          what + " would take more than " + HumanBytes(static_cast<double>(limit)) + " of memory.",
          remedy + ", or raise GPUPROF_READ_LIMIT."};
}

Allowance::Allowance(std::string what, std::string remedy)
    : what_(std::move(what)), remedy_(std::move(remedy)) {
  // A value that makes no sense is reported when a trace is read.
  const Result<std::uint64_t> limit = ReadLimit();
  limit_ = limit.ok() ? *limit : UsualReadLimit();
}

void Allowance::Charge(std::uint64_t bytes) {
  used_ += bytes;
  if (used_ > limit_ + kWorkingRoomBytes) throw StatusError(OverReadLimit(what_, limit_, remedy_));
}

void MemoryMeter::Start(std::uint64_t bytes, void (*on_excess)()) {
  // Half the range, so that releases of older memory cannot overflow it.
  meter_room = static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, INT64_MAX / 2));
  meter_on_excess = on_excess;
}

void MemoryMeter::Add(std::int64_t bytes) {
  const auto on_excess = meter_on_excess.load(std::memory_order_acquire);
  if (on_excess == nullptr) return;
  thread_local std::int64_t unreported = 0;
  unreported += bytes;
  if (std::abs(unreported) < kMeterStepBytes) return;
  const std::int64_t step = std::exchange(unreported, 0);
  if (meter_room.fetch_sub(step, std::memory_order_relaxed) < step && step > 0) on_excess();
}

}  // namespace gpuprof::impl
