#include <cupti_version.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "tests/standin/state.h"

namespace standin {
namespace {

struct Buffer {
  std::uint8_t* memory = nullptr;
  std::size_t size = 0;
  std::size_t used = 0;
  std::vector<CUpti_ActivityKernel9*> running;
  std::int64_t held_until_steady_ns = 0;
};

struct Cupti {
  std::mutex mutex;
  std::string subscriber;  // its name
  std::atomic<CUpti_CallbackFunc> callback{nullptr};
  std::atomic<void*> user_data{nullptr};
  std::array<std::array<std::atomic<bool>, 2048>, 8> callbacks{};  // by domain and id
  std::atomic<int> callbacks_switched_off{0};
  std::set<std::pair<int, std::uint32_t>> muted;
  std::set<int> kinds;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::list<Buffer> buffers;  // the last is open
  std::atomic<std::size_t> dropped{0};
  bool um_spoiled = false;
  std::optional<bool> per_thread_asked;
  bool per_thread = false;  // fixed when the buffer callbacks are registered
};

Cupti& TheCupti() {
  static auto* const cupti = new Cupti;
  return *cupti;
}

void ForgetTimesOfUnfinishedWork(const Buffer& buffer) {
  for (std::size_t at = 0; at < buffer.used;) {
    const CUpti_ActivityKind kind = reinterpret_cast<CUpti_Activity*>(buffer.memory + at)->kind;
    const auto forget = [](auto* work) {
      if (work->end > Now()) work->start = work->end = 0;
    };
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
      forget(reinterpret_cast<CUpti_ActivityKernel9*>(buffer.memory + at));
    if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
      forget(reinterpret_cast<CUpti_ActivityMemcpy5*>(buffer.memory + at));
    if (kind == CUPTI_ACTIVITY_KIND_MEMSET)
      forget(reinterpret_cast<CUpti_ActivityMemset4*>(buffer.memory + at));
    at += RecordBytes(kind);
  }
}

// Hands over the buffers up to the first with work that has not ended; the open one only if
// `open_too`.
void Deliver(std::unique_lock<std::mutex>& lock, bool open_too, bool forced) {
  Cupti& cupti = TheCupti();
  std::list<Buffer> ready;
  while (cupti.buffers.size() > (open_too ? 0 : 1)) {
    const Buffer& oldest = cupti.buffers.front();
    const bool held = !oldest.running.empty() || oldest.held_until_steady_ns > SteadyNs();
    if (held && !forced) break;
    if (held) ForgetTimesOfUnfinishedWork(oldest);
    ready.splice(ready.end(), cupti.buffers, cupti.buffers.begin());
  }
  const auto complete = cupti.complete;
  lock.unlock();
  for (const Buffer& buffer : ready) complete(nullptr, 0, buffer.memory, buffer.size, buffer.used);
}

// Runs `body` under the lock, unless the call is to fail.
template <class F>
CUptiResult Serve(const char* function, F body) {
  if (const int fault = Enter(function)) return static_cast<CUptiResult>(fault);
  const std::lock_guard lock(TheCupti().mutex);
  if constexpr (std::is_void_v<decltype(body(TheCupti()))>) {
    body(TheCupti());
    return CUPTI_SUCCESS;
  } else {
    return body(TheCupti());
  }
}

struct SubscriberParams {
  std::size_t size;
  const char* name;
  char* other_name;
  std::size_t other_name_size;
};

CUptiResult Subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* user_data,
                      const SubscriberParams* params) {
  return Serve("cuptiSubscribe", [&](Cupti& cupti) {
    if (!cupti.subscriber.empty()) {
      if (params != nullptr)
        std::snprintf(params->other_name, params->other_name_size, "%s", cupti.subscriber.c_str());
      return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    cupti.subscriber = params != nullptr ? params->name : "a client";
    cupti.callback = callback;
    cupti.user_data = user_data;
    *handle = reinterpret_cast<CUpti_SubscriberHandle>(&cupti);
    return CUPTI_SUCCESS;
  });
}

CUptiResult EnableApi(CUpti_ActivityKind kind, CUpti_CallbackId id, std::uint8_t enable) {
  return Serve("cuptiActivityEnableApi", [&](Cupti& cupti) {
    if (enable == 0) {
      cupti.muted.emplace(kind, id);
    } else {
      cupti.muted.erase({kind, id});
    }
  });
}

}  // namespace

std::size_t RecordBytes(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return sizeof(CUpti_ActivityKernel9);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return sizeof(CopyRecord);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return sizeof(CUpti_ActivityMemory3);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return sizeof(CUpti_ActivityUnifiedMemoryCounter2);
    case CUPTI_ACTIVITY_KIND_MARKER:
      return sizeof(CUpti_ActivityMarker2);
    default:
      return sizeof(CUpti_ActivityAPI);
  }
}

void Emit(const void* record, bool running, std::int64_t hold_ns) {
  Cupti& cupti = TheCupti();
  const CUpti_ActivityKind kind = static_cast<const CUpti_Activity*>(record)->kind;
  const bool call = kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER;
  std::unique_lock lock(cupti.mutex);
  const bool unasked = kind > CUPTI_ACTIVITY_KIND_COUNT || kind == CUPTI_ACTIVITY_KIND_OVERHEAD ||
                       kind == CUPTI_ACTIVITY_KIND_CDP_KERNEL;
  if (!unasked && cupti.kinds.count(kind == CUPTI_ACTIVITY_KIND_MEMCPY2 ? CUPTI_ACTIVITY_KIND_MEMCPY
                                                                        : kind) == 0)
    return;
  if (call && cupti.muted.count({kind, static_cast<const CUpti_ActivityAPI*>(record)->cbid}) != 0)
    return;
  const std::size_t bytes = RecordBytes(kind);
  const bool full =
      cupti.buffers.empty() || cupti.buffers.back().used + bytes > cupti.buffers.back().size;
  if (full) {
    Buffer fresh;
    std::size_t max_records = 0;
    cupti.request(&fresh.memory, &fresh.size, &max_records);
    if (fresh.memory == nullptr) return void(++cupti.dropped);
    cupti.buffers.push_back(fresh);
  }
  Buffer& buffer = cupti.buffers.back();
  void* slot = std::memcpy(buffer.memory + buffer.used, record, bytes);
  buffer.used += bytes;
  if (running) buffer.running.push_back(static_cast<CUpti_ActivityKernel9*>(slot));
  if (hold_ns > 0)
    buffer.held_until_steady_ns = std::max(buffer.held_until_steady_ns, SteadyNs() + hold_ns);
  if (full) Deliver(lock, false, false);
}

void DeliverDirectly(std::size_t (*fill)(std::uint8_t*, std::size_t, void*), void* argument) {
  Buffer buffer;
  std::size_t max_records = 0;
  TheCupti().request(&buffer.memory, &buffer.size, &max_records);
  if (buffer.memory == nullptr) return;
  TheCupti().complete(nullptr, 0, buffer.memory, buffer.size,
                      fill(buffer.memory, buffer.size, argument));
}

void FinishKernels() {
  const std::lock_guard lock(TheCupti().mutex);
  for (Buffer& buffer : TheCupti().buffers) {
    for (CUpti_ActivityKernel9* kernel : std::exchange(buffer.running, {})) {
      kernel->start = kernel->queued;
      kernel->end = Now();
    }
  }
}

int CallbacksSwitchedOff() { return TheCupti().callbacks_switched_off; }

bool Notify(int domain, std::uint32_t id, const void* data) {
  Cupti& cupti = TheCupti();
  if (!cupti.callbacks[static_cast<std::size_t>(domain)][id]) return false;
  cupti.callback.load()(cupti.user_data, static_cast<CUpti_CallbackDomain>(domain), id, data);
  return true;
}

bool Watched(const std::string& call) {
  const CallbackId callback = CallbackOf(call);
  return TheCupti().callbacks[callback.domain][callback.id];
}

std::size_t HeldBytes() {
  const std::lock_guard lock(TheCupti().mutex);
  std::size_t bytes = 0;
  for (const Buffer& buffer : TheCupti().buffers) bytes += buffer.size;
  return bytes;
}

void ReportDropped(std::size_t records) { TheCupti().dropped += records; }
void SubscribeAs(const char* name) { TheCupti().subscriber = name; }

bool PerThreadBuffers() {
  const std::lock_guard lock(TheCupti().mutex);
  return TheCupti().per_thread;
}

bool Enabled(int activity_kind) {
  const std::lock_guard lock(TheCupti().mutex);
  return TheCupti().kinds.count(activity_kind) != 0;
}

}  // namespace standin

using standin::Cupti;
using standin::Serve;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  return Serve(__func__, [&](Cupti&) { *version = standin::TheMachine().cupti_version; });
}
CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  *text = "CUPTI_ERROR";
  return CUPTI_SUCCESS;
}
CUptiResult cuptiGetTimestamp(uint64_t* time) {
  return Serve(__func__, [&](Cupti&) { *time = standin::Now(); });
}
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  *name = standin::CallbackName(domain, id);
  return *name != nullptr ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                           void* user_data) {
  return standin::Subscribe(handle, callback, user_data, nullptr);
}
// Under another name, because headers before 13.0 lack the type of its last parameter.
CUptiResult SubscribeV2(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*,
                        const void*) __asm__("cuptiSubscribe_v2");
CUptiResult SubscribeV2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                        void* user_data, const void* params) {
  return standin::Subscribe(handle, callback, user_data,
                            static_cast<const standin::SubscriberParams*>(params));
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  return Serve(__func__, [](Cupti& cupti) {
    cupti.subscriber.clear();
    for (auto& domain : cupti.callbacks) std::fill(domain.begin(), domain.end(), false);
  });
}
CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  return Serve(__func__, [&](Cupti& cupti) {
    if (on == 0) ++cupti.callbacks_switched_off;
    cupti.callbacks.at(domain).at(id) = on != 0;
  });
}
CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType) {
  return Serve(__func__, [](Cupti&) {});
}
CUptiResult cuptiFinalize() {
  return Serve(__func__, [](Cupti& cupti) {
    standin::OnFinalize();
    cupti.kinds.clear();
    cupti.buffers.clear();
    cupti.per_thread_asked.reset();
  });
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return Serve(__func__, [&](Cupti& cupti) {
    // One try before cuInit, and no Unified Memory record ever arrives.
    const bool um = kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;
    if (um && !standin::CudaInitialized()) cupti.um_spoiled = true;
    if (um && cupti.um_spoiled)
      return standin::CudaInitialized() ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_READY;
    cupti.kinds.insert(kind);
    cupti.muted.erase(cupti.muted.lower_bound({kind, 0}), cupti.muted.lower_bound({kind + 1, 0}));
    return CUPTI_SUCCESS;
  });
}
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return Serve(__func__, [&](Cupti& cupti) { cupti.kinds.erase(kind); });
}
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t enable) {
  return standin::EnableApi(CUPTI_ACTIVITY_KIND_RUNTIME, id, enable);
}
CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t enable) {
  return standin::EnableApi(CUPTI_ACTIVITY_KIND_DRIVER, id, enable);
}
CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  if (const int fault = standin::Enter(__func__)) return static_cast<CUptiResult>(fault);
  standin::FinishConditionalBodies();
  std::unique_lock lock(standin::TheCupti().mutex);
  standin::Deliver(lock, true, flags != 0);
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return Serve(__func__, [&](Cupti& cupti) {
    cupti.request = request;
    cupti.complete = complete;
    cupti.per_thread =
        cupti.per_thread_asked.value_or(standin::TheMachine().cupti_version >= 130000);
  });
}
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t*, void* value) {
  return Serve(__func__, [&](Cupti& cupti) {
    if (attribute == 9) cupti.per_thread_asked = *static_cast<uint8_t*>(value) != 0;
  });
}
CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t bytes, CUpti_Activity** record) {
  uint8_t* next = *record == nullptr
                      ? buffer
                      : reinterpret_cast<uint8_t*>(*record) + standin::RecordBytes((*record)->kind);
  if (next >= buffer + bytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return (*record)->kind >= 1000 ? CUPTI_ERROR_INVALID_KIND : CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = standin::TheCupti().dropped.exchange(0);
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(
    CUpti_ActivityUnifiedMemoryCounterConfig* entries, uint32_t count) {
  return Serve(__func__, [&](Cupti&) {
    const bool lacking = std::any_of(entries, entries + count, [](const auto& entry) {
      return static_cast<int>(entry.kind) == standin::TheMachine().lacking_counter;
    });
    return lacking ? CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_NON_P2P_DEVICES : CUPTI_SUCCESS;
  });
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
