#include "benchmarks/floor.h"

#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <mutex>
#include <vector>

#include "lib/record/cupti/library.h"

namespace gpuprof::bench {
namespace {

constexpr std::size_t kBufferBytes = 4 << 20;
std::atomic<std::int64_t> kernels{0};
std::mutex mutex;
std::vector<std::uint8_t*> spare;

void Must(const Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::exit(1);
}

const impl::CuptiLibrary& Cupti() {
  static const auto& library = *new Result<impl::CuptiLibrary>([] {
    const Result<impl::Driver> driver = impl::Driver::Load();
    Must(driver.status());
    return impl::CuptiLibrary::Load(*driver, "");
  }());
  Must(library.status());
  return *library;
}

void CUPTIAPI Lend(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  const std::lock_guard lock(mutex);
  if (spare.empty()) spare.push_back(static_cast<std::uint8_t*>(std::calloc(1, kBufferBytes)));
  *buffer = spare.back();
  spare.pop_back();
  *size = kBufferBytes;
  *max_records = 0;
}

void CUPTIAPI Take(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t used) {
  std::int64_t count = 0;
  const auto next = Cupti().ActivityGetNextRecord;
  for (CUpti_Activity* record = nullptr; next(buffer, used, &record) == CUPTI_SUCCESS;)
    count += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? 1 : 0;
  kernels += count;
  std::memset(buffer, 0, used);
  const std::lock_guard lock(mutex);
  spare.push_back(buffer);
}

}  // namespace

void StartFloor(bool with_calls) {
  const impl::CuptiLibrary& cupti = Cupti();
  std::uint8_t zeroed = 1;
  std::size_t size = sizeof zeroed;
  cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
  Must(cupti.Check(cupti.ActivityRegisterCallbacks(Lend, Take), "cuptiActivityRegisterCallbacks"));
  std::vector kinds = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                       CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMORY2};
  if (with_calls)
    kinds.insert(kinds.end(), {CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
                               CUPTI_ACTIVITY_KIND_SYNCHRONIZATION});
  for (const CUpti_ActivityKind kind : kinds)
    Must(cupti.Check(cupti.ActivityEnable(kind), "cuptiActivityEnable"));
  constexpr CUpti_CallbackId kKernelGetName = 719;
  if (with_calls && cupti.enable_driver_api != nullptr) cupti.enable_driver_api(kKernelGetName, 0);
}

std::int64_t StopFloor() {
  Cupti().ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  return kernels;
}

double ExternalCorrelationNs() {
  constexpr int kPairs = 200000;
  void* library = dlopen(Cupti().path.c_str(), RTLD_LAZY);
  const auto push = reinterpret_cast<decltype(&cuptiActivityPushExternalCorrelationId)>(
      dlsym(library, "cuptiActivityPushExternalCorrelationId"));
  const auto pop = reinterpret_cast<decltype(&cuptiActivityPopExternalCorrelationId)>(
      dlsym(library, "cuptiActivityPopExternalCorrelationId"));
  const auto begin = std::chrono::steady_clock::now();
  for (std::uint64_t id = 0, popped = 0; id < kPairs; ++id) {
    push(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, id);
    pop(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, &popped);
  }
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - begin)
             .count() /
         kPairs;
}

}  // namespace gpuprof::bench
