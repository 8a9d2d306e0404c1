// Launches as fast as the recorder can take them.

#include <unistd.h>

#include <array>
#include <cstring>

#include "tests/standin/api_call.h"

namespace standin {
namespace {

constexpr std::array<const char*, 3> kNames = {"_Z7forwardPf", "_Z8backwardPf", "_Z6updatePf"};

// The four callbacks of each runtime launch.
void MakeCalls(std::uint32_t first, std::size_t count) {
  const CallbackId runtime = CallbackOf("cudaLaunchKernel");
  const CallbackId driver = CallbackOf("cuLaunchKernel");
  std::array<Parameters, kNames.size()> parameters{};
  for (std::size_t i = 0; i < kNames.size(); ++i) parameters[i] = {Word(FunctionOf({kNames[i]}))};
  int result = 0;
  CUpti_CallbackData call{};
  call.functionReturnValue = &result;
  for (std::size_t i = 0; i < count; ++i) {
    call.correlationId = first + static_cast<std::uint32_t>(i);
    call.functionParams = parameters[i % kNames.size()].data();
    call.symbolName = kNames[i % kNames.size()];
    call.callbackSite = CUPTI_API_ENTER;
    Notify(runtime.domain, runtime.id, &call);
    Notify(driver.domain, driver.id, &call);
    call.callbackSite = CUPTI_API_EXIT;
    Notify(driver.domain, driver.id, &call);
    Notify(runtime.domain, runtime.id, &call);
  }
}

std::size_t Fill(std::uint8_t* memory, std::size_t size, void* launches) {
  static std::uint64_t noise = 1;
  auto call = Blank<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_RUNTIME);
  auto kernel = Blank<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  call.cbid = CallbackOf("cudaLaunchKernel").id;
  call.threadId = static_cast<std::uint32_t>(gettid());
  const bool call_records = Enabled(kRuntimeKind);
  const std::size_t stride = sizeof kernel + (call_records ? sizeof call : 0);
  const std::size_t count = size / stride;
  const std::uint32_t first = TakeCorrelationIds(static_cast<std::uint32_t>(count));
  MakeCalls(first, count);
  // Times are as noisy as real ones. The kernels overlap, to fit into the time that this takes.
  const std::uint64_t now = Now();
  for (std::size_t i = 0; i < count; ++i, memory += stride) {
    noise = noise * 6364136223846793005 + 1442695040888963407;
    kernel.correlationId = call.correlationId = first + static_cast<std::uint32_t>(i);
    call.start = now + i;
    call.end = call.start + (noise >> 54);
    kernel.start = call.end + (noise >> 44 & 1023);
    kernel.end = kernel.start + 800 + (noise >> 36 & 224);
    kernel.name = kNames[i % kNames.size()];
    std::memcpy(memory, &kernel, sizeof kernel);
    if (call_records) std::memcpy(memory + sizeof kernel, &call, sizeof call);
  }
  *static_cast<std::int64_t*>(launches) += static_cast<std::int64_t>(count);
  return count * stride;
}

}  // namespace

std::int64_t Flood(std::int64_t at_least) {
  Init();
  std::int64_t launches = 0;
  while (launches < at_least) DeliverDirectly(Fill, &launches);
  return launches;
}

}  // namespace standin
