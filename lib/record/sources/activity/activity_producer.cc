#include "lib/record/sources/activity/activity_producer.h"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <optional>

#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/format/modules.h"
#include "lib/record/cupti/library.h"
#include "lib/record/cupti/other_profilers.h"
#include "lib/record/sources/activity/activity_decoder.h"
#include "lib/record/sources/activity/activity_kinds.h"
#include "lib/record/sources/activity/buffer_pool.h"
#include "lib/record/sources/calls/call_site.h"

namespace gpuprof::impl {
namespace {

// CUPTI_CB_DOMAIN_STATE and its fatal error, which the 12.1 headers lack.
constexpr int kStateDomain = 6;
constexpr CUpti_CallbackId kFatalError = 1;
struct StateData {
  CUptiResult result;
  const char* message;
};

constexpr std::pair<int, CUpti_CallbackId> kCallbacks[] = {
    {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED},
    {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED},
    {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStart},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop},
    // Only the slow allocators have their call sites taken.
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged},
    {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020},
    {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaMallocManaged_v6000},
};

std::int64_t Now(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * std::int64_t{1000000000} + time.tv_nsec;
}

Tracer::Description Describe(const Driver& driver, const CuptiLibrary& cupti) {
  return {driver.version(), driver.path(), cupti.VersionText(), cupti.path};
}

class CuptiTracer final : public Tracer {
 public:
  CuptiTracer(Driver driver, CuptiLibrary cupti, TracerListener& listener)
      : driver_(std::move(driver)),
        cupti_(std::move(cupti)),
        listener_(listener),
        description_(Describe(driver_, cupti_)),
        driver_module_(ModuleAt(driver_.Symbol("cuInit"))),
        cupti_module_(ModuleAt(reinterpret_cast<const void*>(cupti_.GetVersion))),
        kinds_(driver_, cupti_, calls_),
        chunks_([this](EncodedChunk chunk) { listener_.OnChunk(std::move(chunk)); }),
        decoder_(cupti_, calls_, static_cast<std::uint32_t>(gettid()), chunks_),
        notes_([this](EncodedChunk chunk) { listener_.OnChunk(std::move(chunk)); }) {
    instance = this;
  }

  Status Attach() override {
    if (Status fatal = Fatal(); !fatal.ok() || subscriber_ != nullptr) return fatal;
    if (Status subscribed = Subscribe(); !subscribed.ok()) return subscribed;
    Status status = Prepare();
    if (!status.ok()) cupti_.Unsubscribe(std::exchange(subscriber_, nullptr));
    AdvertiseHolding(status.ok());
    return status;
  }

  // In Proton's order. The caller has synchronized.
  Status Detach() override {
    if (Status fatal = Fatal(); !fatal.ok() || subscriber_ == nullptr) return fatal;
    cupti_.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    kinds_.DisableForGood();
    cupti_.Unsubscribe(std::exchange(subscriber_, nullptr));
    Status finalized = cupti_.Check(cupti_.Finalize(), "cuptiFinalize");
    pool_.WriteOff();
    AdvertiseHolding(false);
    return finalized;
  }

  bool attached() const override { return subscriber_ != nullptr; }
  const Description& description() const override { return description_; }
  const Driver& driver() const override { return driver_; }

  Status Enable(const TraceSettings& settings) override {
    {
      const std::lock_guard lock(decode_mutex_);
      decoder_.Configure(settings);
    }
    // Each time, since a client that never subscribes may have put its own callbacks in.
    Status status = cupti_.Check(cupti_.ActivityRegisterCallbacks(&LendBuffer, &TakeBuffer),
                                 "cuptiActivityRegisterCallbacks");
    if (!status.ok()) return status;
    calls_wanted_ = settings.api != ApiTracing::kOff;
    keeping_ = true;
    return kinds_.Enable(settings);
  }

  void Disable() override {
    if (Fatal().ok()) kinds_.Disable();
  }
  std::vector<Gap> EnableUnifiedMemory() override { return kinds_.EnableUnifiedMemory(); }

  void Discard() override { keeping_ = false; }

  Status Flush(bool forced) override {
    if (Status fatal = Fatal(); !fatal.ok()) return fatal;
    Status status =
        cupti_.Check(cupti_.ActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0),
                     "cuptiActivityFlushAll");
    CountDropped();
    return status;
  }

  void Cut() override {
    {
      const std::lock_guard lock(decode_mutex_);
      decoder_.WriteOpenMarkers(Now(description_.clock));
      chunks_.Cut();
    }
    const std::lock_guard lock(notes_mutex_);
    notes_.Cut();
  }

  std::uint64_t Mark() const override { return pool_.Mark(); }
  bool Delivered(std::uint64_t mark) const override { return pool_.AllBack(mark); }

  std::int64_t LatestGpuEnd() const override {
    const std::lock_guard lock(decode_mutex_);
    return decoder_.observations().latest_gpu_end_ns;
  }
  bool SawGraphs() const override {
    const std::lock_guard lock(decode_mutex_);
    return graph_nodes_ || decoder_.observations().graphs;
  }
  std::set<std::uint32_t> CudaThreads() const override {
    const std::lock_guard lock(decode_mutex_);
    return decoder_.observations().threads;
  }

 private:
  // If another tool holds CUPTI, this is the only call that gpuprof makes.
  Status Subscribe() {
    static const std::string& own_name = *new std::string(OwnName());
    char holder[256] = {};
    SubscriberParams params{sizeof params, own_name.c_str(), holder, sizeof holder - 1};
    // A copy that loaded another CUPTI library would not be noticed by this one.
    std::string other = FindOtherProfiler();
    CUptiResult result = CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (!StartsWith(other, "gpuprof")) {
      result = cupti_.subscribe_v2 != nullptr && cupti_.version >= kCupti13_0
                   ? cupti_.subscribe_v2(&subscriber_, &OnCallback, this, &params)
                   : cupti_.Subscribe(&subscriber_, &OnCallback, this);
    }
    Status status = cupti_.Check(result, "cuptiSubscribe");
    if (!status.ok()) subscriber_ = nullptr;
    if (other.empty()) other = holder;
    if (status.code() != StatusCode::kBusy || other.empty()) return status;
    return {StatusCode::kBusy, "Another profiler holds CUPTI: " + Printable(other) + ".",
            StartsWith(other, "gpuprof")
                ? "Record from that copy, or link every module with libgpuprof.so."
                : status.remedy()};
  }

  Status Prepare() {
    if (calls_[kRuntimeCall].empty()) calls_ = ReadCallNames(cupti_);
    std::uint64_t now = 0;
    Status status = cupti_.Check(cupti_.GetTimestamp(&now), "cuptiGetTimestamp");
    const auto distance = [&](clockid_t clock) {
      return std::abs(Now(clock) - static_cast<std::int64_t>(now));
    };
    description_.clock = distance(CLOCK_MONOTONIC_RAW) < distance(CLOCK_REALTIME)
                             ? CLOCK_MONOTONIC_RAW
                             : CLOCK_REALTIME;
    if (status.ok())
      status = cupti_.Check(cupti_.SetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
                            "cuptiSetThreadIdType");
    for (const auto& [domain, id] : kCallbacks) {
      if (status.ok())
        status = cupti_.Check(
            cupti_.EnableCallback(1, subscriber_, static_cast<CUpti_CallbackDomain>(domain), id),
            "cuptiEnableCallback");
    }
    if (status.ok()) status = ShareBuffersBetweenThreads();
    if (!status.ok()) return status;
    // Both are optional: the first came with 12.2, and the second only saves time.
    cupti_.EnableCallback(1, subscriber_, static_cast<CUpti_CallbackDomain>(kStateDomain),
                          kFatalError);
    std::uint8_t zeroed = 1;
    std::size_t size = sizeof zeroed;
    cupti_.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
    return {};
  }

  // CUPTI 13 gives each thread a buffer of its own, and a flush beside many launching threads then
  // crashes on one of them. Earlier releases share buffers, and the first two lack the attribute.
  Status ShareBuffersBetweenThreads() const {
    constexpr auto kPerThreadBuffers = static_cast<CUpti_ActivityAttribute>(9);
    std::uint8_t per_thread = 0;
    std::size_t size = sizeof per_thread;
    const CUptiResult result = cupti_.ActivitySetAttribute(kPerThreadBuffers, &size, &per_thread);
    return cupti_.version < kCupti13_0 ? Status()
                                       : cupti_.Check(result, "cuptiActivitySetAttribute");
  }

  Status Fatal() const {
    const std::lock_guard lock(notes_mutex_);
    return fatal_;
  }

  void CountDropped() {
    std::size_t dropped = 0;
    if (cupti_.ActivityGetNumDroppedRecords(nullptr, 0, &dropped) != CUPTI_SUCCESS || dropped == 0)
      return;
    listener_.OnGap({kCuptiSources, CoverageState::kPartial,
                     "CUPTI dropped records because it ran out of buffers.",
                     "Record less, with GPUPROF_API=off or GPUPROF_CAPTURE, or free some memory.",
                     dropped});
  }

  static void CUPTIAPI LendBuffer(std::uint8_t** buffer, std::size_t* size,
                                  std::size_t* max_records) {
    *buffer = nullptr;
    // Before 12.9, declining could crash CUPTI.
    Quietly([&] { *buffer = instance->pool_.Lend(instance->cupti_.version >= kCupti12_9); });
    *size = *buffer == nullptr ? 0 : BufferPool::kBufferBytes;
    *max_records = 0;
  }

  static void CUPTIAPI TakeBuffer(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t,
                                  std::size_t used) {
    CuptiTracer& self = *instance;
    if (getpid() != self.pid_ || !self.pool_.IsLent(buffer)) return;
    Guarded([&] { self.DecodeBuffer(buffer, used); },
            [&](const Status& failure) {
              Quietly([&] {
                self.listener_.OnGap(GapFrom(failure, kCuptiSources, CoverageState::kPartial));
              });
            });
    Quietly([&] { self.pool_.Return(buffer, used); });
  }

  void DecodeBuffer(std::uint8_t* buffer, std::size_t used) {
    if (used == 0) return;
    const std::lock_guard lock(decode_mutex_);
    if (!keeping_) return decoder_.Skim(buffer, used);
    for (const Gap& gap : decoder_.Decode(buffer, used)) listener_.OnGap(gap);
    for (const ThreadInfo& thread : decoder_.TakeThreadNames()) listener_.OnThreadName(thread);
  }

  static void CUPTIAPI OnCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                  const void* data) {
    auto& tracer = *static_cast<CuptiTracer*>(self);
    if (getpid() != tracer.pid_) return;
    Quietly([&] {
      if (domain == CUPTI_CB_DOMAIN_RESOURCE) return tracer.OnResource(id);
      if (static_cast<int>(domain) == kStateDomain)
        return tracer.OnFatal(*static_cast<const StateData*>(data));
      tracer.OnCall(domain, id, *static_cast<const CUpti_CallbackData*>(data));
    });
  }

  void OnResource(CUpti_CallbackId id) {
    if (id != CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) return listener_.OnCudaStarting();
    // This tells a captured launch, which leaves no GPU record, from a lost one.
    graph_nodes_ = true;
    if (!keeping_ || !calls_wanted_) return;
    Shape shape;
    shape.thread = static_cast<std::uint32_t>(gettid());
    const std::int64_t now = Now(description_.clock);
    const std::lock_guard lock(notes_mutex_);
    notes_.Add(Kind::kCapture, shape, {now, now});
  }

  void OnCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call) {
    const bool driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    const bool entering = call.callbackSite == CUPTI_API_ENTER;
    if (driver && id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart) {
      if (!entering) listener_.OnProfilerApi(true);
    } else if (driver && id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop) {
      if (entering) listener_.OnProfilerApi(false);
    } else if (entering && keeping_ && calls_wanted_) {
      // The runtime's function is a frame of its own, and may be linked into the application.
      const std::vector<std::uint64_t> callers =
          CallersOf(driver_module_, cupti_module_, driver ? 0 : 1);
      Shape shape;
      shape.type = driver ? kDriverCall : kRuntimeCall;
      const std::int64_t now = Now(description_.clock);
      const std::lock_guard lock(notes_mutex_);
      for (std::size_t depth = 0; depth < callers.size(); ++depth) {
        notes_.Add(Kind::kCallSite, shape, {now, now, call.correlationId, callers[depth], depth});
      }
    }
  }

  // CUPTI has finalized itself, and any further call would attach it again.
  void OnFatal(const StateData& state) {
    const Status fatal(StatusCode::kInternal,
                       "CUPTI met a fatal error (" + std::to_string(state.result) +
                           ") and shut itself down: " +
                           Quoted(state.message == nullptr ? "" : state.message) + ".",
                       "Restart the process, and run `gpuprof doctor`.");
    listener_.OnGap(GapFrom(fatal, kCuptiSources, CoverageState::kPartial));
    const std::lock_guard lock(notes_mutex_);
    fatal_ = fatal;
  }

  static inline CuptiTracer* instance = nullptr;  // buffer callbacks carry no pointer

  const pid_t pid_ = getpid();
  const Driver driver_;
  const CuptiLibrary cupti_;
  TracerListener& listener_;
  Description description_;
  const ModuleInfo driver_module_;
  const ModuleInfo cupti_module_;
  CallNames calls_;
  Kinds kinds_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  BufferPool pool_;
  std::atomic<bool> keeping_{false};
  std::atomic<bool> calls_wanted_{false};
  std::atomic<bool> graph_nodes_{false};

  mutable std::mutex decode_mutex_;
  ChunkBuilder chunks_;
  Decoder decoder_;

  // Application threads write here, so that they never wait for a buffer to be decoded.
  mutable std::mutex notes_mutex_;
  ChunkBuilder notes_;
  Status fatal_;
};

}  // namespace

Result<Tracer*> Tracer::Load(const std::string& cupti_path, TracerListener& listener) {
  const Result<Driver> driver = Driver::Load();
  if (!driver.ok()) return driver.status();
  const Result<CuptiLibrary> cupti = CuptiLibrary::Load(*driver, cupti_path);
  if (!cupti.ok()) return cupti.status();
  return new CuptiTracer(*driver, *cupti, listener);
}

Result<Tracer::Description> Tracer::Choose(const Driver& driver, const std::string& cupti_path) {
  const Result<CuptiLibrary> cupti = CuptiLibrary::Load(driver, cupti_path);
  if (!cupti.ok()) return cupti.status();
  return Describe(driver, *cupti);
}

}  // namespace gpuprof::impl
