#include "lib/analyze/stall_reasons.h"

namespace gpuprof::impl {
namespace {

constexpr StallReason kStallReasons[] = {
    {"long_scoreboard", "waits for global memory",
     "The line is where a value from global or local memory is first used, so its load may be on "
     "an earlier one. Coalesce the loads, reuse their data, or start them sooner."},
    {"short_scoreboard", "waits for shared memory",
     "It also covers special functions, such as divisions and square roots. Look for those, and "
     "for bank conflicts."},
    {"lg_throttle", "global accesses queue up", "Use fewer and wider accesses, and coalesce them."},
    {"mio_throttle", "shared accesses queue up",
     "Remove bank conflicts, or use fewer and wider accesses."},
    {"tex_throttle", "texture accesses queue up", "Use fewer and wider accesses."},
    {"math_pipe_throttle", "arithmetic unit is busy",
     "Do less of this arithmetic, or do it in a lower precision."},
    {"barrier", "waits at a barrier",
     "Share the work before the barrier more evenly, or use smaller blocks."},
    {"membar", "waits for a memory fence", "Use fewer fences, or ones of a narrower scope."},
    {"drain", "waits for its last stores", "Coalesce the stores."},
    {"wait", "waits for arithmetic",
     "Unroll the loop, so that independent instructions fill the wait."},
    {"branch_resolving", "waits for a branch", "Unroll the loop, or branch less."},
    {"no_instructions", "waits for its code",
     "This is usual in very short kernels. In others, unroll and inline less."},
    {"imc_miss", "waits for constant memory",
     "This is usual as a kernel first reads its arguments."},
    {"gmma", "waits for tensor cores", ""},
    {"warpgroup_arrive", "waits for its warp group", ""},
    {"dispatch_stall", "waits to be dispatched", ""},
    {"sleeping", "sleeps or yields", ""},
    {"not_selected", "ready, behind other warps", ""},
    {"selected", "runs", ""},
    {"misc", "waits for other hardware", ""},
};

}  // namespace

StallReason StallReasonOf(std::string_view key) {
  for (const StallReason& reason : kStallReasons) {
    if (reason.key == key) return reason;
  }
  return {key, key, ""};
}

}  // namespace gpuprof::impl
