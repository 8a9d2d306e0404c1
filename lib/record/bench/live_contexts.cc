#include "lib/record/bench/live_contexts.h"

#include <cuda.h>

#include <functional>
#include <optional>
#include <utility>

namespace gpuprof::impl {
namespace {

int DescribeCurrentContext(const Driver& driver, LiveContext& context) {
  context.handle = driver.CurrentContext();
  unsigned long long id = 0;
  int l2_bytes = 0;
  char bus_id[32] = {};
  int result = driver.Call("cuCtxGetId", context.handle, &id);
  if (result == CUDA_SUCCESS) result = driver.Call("cuCtxGetDevice", &context.device);
  if (result != CUDA_SUCCESS) return result;
  driver.Call("cuDeviceGetAttribute", &l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, context.device);
  driver.Call("cuDeviceGetPCIBusId", &bus_id[0], static_cast<int>(sizeof bus_id - 1),
              context.device);
  context.id = id;
  context.bus_id = bus_id;
  context.l2_bytes = static_cast<std::size_t>(l2_bytes);
  return CUDA_SUCCESS;
}

}  // namespace

Result<std::vector<LiveContext>> LiveContexts(const Driver& driver, Deadline deadline) {
  using Contexts = Result<std::vector<LiveContext>>;
  if (!driver.Initialized()) return std::vector<LiveContext>();
  // On a thread of its own, which leaves the caller's stack of contexts alone.
  const auto spawn = [](std::function<void()> task) { Spawn("gpuprof-bench", std::move(task)); };
  const auto list = [driver, callers = driver.CurrentContext()]() -> Contexts {
    std::vector<LiveContext> contexts;
    const int result = driver.InEachContext(
        callers, [&] { return DescribeCurrentContext(driver, contexts.emplace_back()); });
    if (result == CUDA_SUCCESS) return contexts;
    return Status(StatusCode::kInternal, driver.DescribeFailure("Listing the contexts", result),
                  "Fix that GPU error first.");
  };
  return RunUntil(deadline, spawn, list)
      .value_or(Status(StatusCode::kDeadlineExceeded,
                       "The driver did not list its contexts in time.", "Raise GPUPROF_DEADLINE."));
}

}  // namespace gpuprof::impl
