#include "lib/record/cupti/client.h"

#include <cupti.h>

#include <cstdlib>
#include <utility>

#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/record/cupti/other_profilers.h"
#include "lib/record/host/worker.h"

namespace gpuprof::impl {
namespace {

// CUPTI_CB_DOMAIN_STATE and its fatal error, and two attributes, some of which the 12.1 headers
// lack.
constexpr int kStateDomain = 6;
constexpr CUpti_CallbackId kFatalError = 1;
struct StateData {
  CUptiResult result;
  const char* message;
};
constexpr int kZeroedBuffers = 5;
constexpr int kPerThreadBuffers = 9;

constexpr CUpti_CallbackId kCallThatFinalizes = CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount;
// Set on the control thread while it makes that call.
thread_local bool finalizing = false;

// CLOCK_REALTIME, except under WSL from CUPTI 13 on.
clockid_t ClockThatReads(std::uint64_t now) {
  const auto distance = [&](clockid_t clock) {
    return std::abs(ClockNs(clock) - static_cast<std::int64_t>(now));
  };
  return distance(CLOCK_MONOTONIC_RAW) < distance(CLOCK_REALTIME) ? CLOCK_MONOTONIC_RAW
                                                                  : CLOCK_REALTIME;
}

}  // namespace

Status CuptiClient::Load(const std::string& cupti_path) {
  if (loaded_) return {};
  const Result<Driver> driver = Driver::Load();
  if (!driver.ok()) return driver.status();
  const Result<CuptiLibrary> library = CuptiLibrary::Load(*driver, cupti_path);
  if (!library.ok()) return library.status();
  driver_ = *driver;
  library_ = *library;
  own_name_ = OwnName();
  loaded_ = true;
  return {};
}

void CuptiClient::Describe(ProcessInfo& process) const {
  if (!loaded_) return;
  process.driver_version = driver_.version();
  process.driver_path = driver_.path();
  process.cupti_version = library_.VersionText();
  process.cupti_path = library_.path;
}

Status CuptiClient::Attach(const std::string& cupti_path) {
  if (Status health = Health(); !health.ok() || attached()) return health;
  Status status = Load(cupti_path);
  if (status.ok()) status = Subscribe();
  if (!status.ok()) return status;
  status = Configure();
  for (CuptiListener* listener : listeners_) {
    if (status.ok()) status = Guarded([&] { return listener->OnAttach(); });
  }
  if (!status.ok()) Unsubscribe();
  AdvertiseProfiling(status.ok());
  return status;
}

// If another tool has CUPTI, this is the only call that gpuprof makes.
Status CuptiClient::Subscribe() {
  char subscriber_name[256] = {};
  SubscriberParams params{sizeof params, own_name_.c_str(), subscriber_name,
                          sizeof subscriber_name - 1};
  // CUPTI would not notice a copy of gpuprof that has loaded another CUPTI library.
  std::string other = FindOtherProfiler();
  CUptiResult result = CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  if (!StartsWith(other, "gpuprof")) {
    const bool names_others = library_.subscribe_v2 != nullptr && library_.version >= kCupti13_0;
    result = names_others ? library_.subscribe_v2(&subscriber_, &OnCallback, this, &params)
                          : library_.Subscribe(&subscriber_, &OnCallback, this);
  }
  Status status = library_.Check(result, "cuptiSubscribe");
  if (!status.ok()) subscriber_ = nullptr;
  // CUPTI's words for a client that gave no name, as torch.profiler gives none.
  if (other.empty() && !Contains(subscriber_name, "<not provided>")) other = subscriber_name;
  if (status.code() != StatusCode::kBusy || other.empty()) return status;
  return {StatusCode::kBusy, "Another profiler holds CUPTI: " + Printable(other) + ".",
          StartsWith(other, "gpuprof")
              ? "Record from that copy, or link every module with libgpuprof.so."
              : status.remedy()};
}

void CuptiClient::Unsubscribe() { library_.Unsubscribe(std::exchange(subscriber_, nullptr)); }

CUptiResult CuptiClient::SetFlag(int attribute, bool on) const {
  std::uint8_t value = on ? 1 : 0;
  std::size_t size = sizeof value;
  return library_.ActivitySetAttribute(static_cast<CUpti_ActivityAttribute>(attribute), &size,
                                       &value);
}

Status CuptiClient::Configure() {
  std::uint64_t now = 0;
  Status status = library_.Check(library_.GetTimestamp(&now), "cuptiGetTimestamp");
  if (!status.ok()) return status;
  clock_.SetTraceClock(ClockThatReads(now));
  status = library_.Check(library_.SetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
                          "cuptiSetThreadIdType");
  if (!status.ok()) return status;

  // CUPTI 13 gives each thread a buffer of its own, and a flush beside many launching threads then
  // crashes on one of them. Earlier releases share buffers, and the first two lack the attribute.
  const CUptiResult shared = SetFlag(kPerThreadBuffers, false);
  if (library_.version >= kCupti13_0) status = library_.Check(shared, "cuptiActivitySetAttribute");
  if (!status.ok()) return status;

  // Both are optional: the first came with 12.2, and the second only saves time.
  library_.EnableCallback(1, subscriber_, static_cast<CUpti_CallbackDomain>(kStateDomain),
                          kFatalError);
  std::ignore = SetFlag(kZeroedBuffers, true);
  return {};
}

Status CuptiClient::EnableCallback(CallType type, CUpti_CallbackId id) const {
  const auto domain =
      type == kRuntimeCall ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
  return library_.Check(library_.EnableCallback(1, subscriber_, domain, id), "cuptiEnableCallback");
}

Status CuptiClient::EnableResourceCallback(CUpti_CallbackId id) const {
  return library_.Check(library_.EnableCallback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, id),
                        "cuptiEnableCallback");
}

void CuptiClient::FinalizeHere() {
  library_.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  Unsubscribe();
  finalized_ = library_.Finalize();
}

// Beside other CUDA threads, cuptiFinalize is safe only in the exit callback of a CUDA call. This
// makes a harmless one for the purpose, so that no thread of the application's is borrowed.
Status CuptiClient::Finalize() {
  if (Status health = Health(); !health.ok() || !attached()) return health;
  // The next client will not expect these.
  std::ignore = SetFlag(kZeroedBuffers, false);
  library_.SetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);

  finalized_.reset();
  Status watched = EnableCallback(kDriverCall, kCallThatFinalizes);
  finalizing = true;
  const bool cuda_started = driver_.Initialized();  // which calls cuDeviceGetCount
  finalizing = false;
  if (!finalized_ && !cuda_started) FinalizeHere();
  if (!finalized_) {
    std::ignore = Configure();
    if (!watched.ok()) return watched;
    return {StatusCode::kInternal, "CUPTI did not make the callback in which it can be finalized.",
            "Leave CUPTI attached."};
  }
  AdvertiseProfiling(false);
  return library_.Check(*finalized_, "cuptiFinalize");
}

Status CuptiClient::Health() const {
  const MutexLock lock(mutex_);
  return health_;
}

void CuptiClient::OnFatalError(const void* data) {
  const auto& state = *static_cast<const StateData*>(data);
  const MutexLock lock(mutex_);
  health_ = {
      StatusCode::kInternal,
      "CUPTI met a fatal error (" + std::to_string(state.result) +
          ") and shut itself down: " + Quoted(state.message == nullptr ? "" : state.message) + ".",
      "Restart the process, and run `gpuprof doctor`."};
}

void CUPTIAPI CuptiClient::OnCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                      const void* data) {
  auto& client = *static_cast<CuptiClient*>(self);
  if (client.forked()) return;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    const CallType type = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? kRuntimeCall : kDriverCall;
    // The id comes first, since a shared library calls a function to read a thread's variable.
    const bool may_finalize = id == kCallThatFinalizes && call.callbackSite == CUPTI_API_EXIT;
    if (may_finalize && std::exchange(finalizing, false)) return client.FinalizeHere();
    client.call_listener_->OnCall(type, id, call);
  } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    if (OnOwnThread()) return;
    for (CuptiListener* listener : client.listeners_)
      listener->OnResource(id, *static_cast<const CUpti_ResourceData*>(data));
  } else if (static_cast<int>(domain) == kStateDomain) {
    Quietly([&] { client.OnFatalError(data); });
  }
}

}  // namespace gpuprof::impl
