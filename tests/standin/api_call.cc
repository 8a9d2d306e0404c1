#include "tests/standin/api_call.h"

#include <unistd.h>

#include <atomic>

namespace standin {
namespace {

std::atomic<std::uint32_t> last_correlation{1000};
thread_local std::uint32_t open_correlation = 0;
thread_local bool frozen = false;  // CUPTI takes the thread to be still inside some call

CUpti_ActivityKind KindOf(CallbackId id) {
  return id.domain == CUPTI_CB_DOMAIN_RUNTIME_API ? CUPTI_ACTIVITY_KIND_RUNTIME
                                                  : CUPTI_ACTIVITY_KIND_DRIVER;
}

CUcontext CurrentContext() {
  return reinterpret_cast<CUcontext>(std::uintptr_t{CurrentContextId()});
}

}  // namespace

std::uint32_t TakeCorrelationIds(std::uint32_t count) {
  return last_correlation.fetch_add(count) + 1;
}

void NotifyResource(std::uint32_t id, void* descriptor) {
  CUpti_ResourceData resource{};
  resource.context = CurrentContext();
  resource.resourceDescriptor = descriptor;
  Notify(CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
}

ApiCall::ApiCall(const char* name, const Parameters& parameters, Records records,
                 const char* symbol)
    : id_(CallbackOf(name)), parameters_(parameters) {
  Init();
  outermost_ = open_correlation == 0;
  if (outermost_) open_correlation = TakeCorrelationIds(1);
  recorded_ = outermost_ && records == kWithRecord && Enabled(KindOf(id_));
  if (recorded_) start_ = Now();
  callback_.callbackSite = CUPTI_API_ENTER;
  callback_.functionName = name;
  callback_.functionParams = parameters_.data();
  callback_.functionReturnValue = &result_;
  callback_.symbolName = symbol;
  callback_.context = CurrentContext();
  callback_.contextUid = CurrentContextId();
  callback_.correlationId = open_correlation;
  entered_ = Notify(id_.domain, id_.id, &callback_);
}

ApiCall::~ApiCall() {
  callback_.callbackSite = CUPTI_API_EXIT;
  const bool exited = Notify(id_.domain, id_.id, &callback_);
  // If a callback is disabled while a thread is in its call, that thread keeps the call's id for
  // good. Finalizing CUPTI meanwhile does no such harm.
  if (entered_ && !exited && CallbacksSwitchedOff() != switched_off_before_) frozen = true;
  if (outermost_ && !frozen) open_correlation = 0;
  if (!recorded_) return;
  auto record = Blank<CUpti_ActivityAPI>(KindOf(id_));
  record.cbid = id_.id;
  record.threadId = static_cast<std::uint32_t>(gettid());
  record.correlationId = correlation();
  record.returnValue = static_cast<std::uint32_t>(result_);
  record.start = start_;
  record.end = Now();
  Emit(&record);
}

NestedCalls::NestedCalls(const char* runtime, const char* driver, const Parameters& parameters,
                         const char* symbol) {
  constexpr std::uint64_t kMemcpyDefault = 4;
  // A launch has its kernel among its first two parameters.
  if (runtime != nullptr)
    runtime_.emplace(runtime, Parameters{parameters[0], parameters[1], 0, kMemcpyDefault});
  driver_.emplace(driver, parameters, ApiCall::kWithRecord, symbol);
}

void NestedCalls::set_result(int result) {
  if (runtime_) runtime_->set_result(result);
  driver_->set_result(result);
}

}  // namespace standin
