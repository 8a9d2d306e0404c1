// The side of the calls' producer that runs in CUPTI's callbacks, on the application's threads. It
// writes to the calling thread's log and to CudaFacts.
#pragma once

#include <gpuprof/options.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>

#include "lib/record/cupti/client.h"
#include "lib/record/host/thread_logs.h"
#include "lib/record/sources/calls/call_event.h"
#include "lib/record/sources/calls/graph_watcher.h"
#include "lib/record/sources/calls/kernel_inspector.h"
#include "lib/record/sources/calls/site_sampler.h"
#include "lib/record/sources/calls/stack_taker.h"
#include "lib/record/sources/calls/stream_ids.h"

namespace gpuprof::impl {

struct CallState {
  // A runtime call and the driver calls inside it share a correlation id, and count as one.
  struct OpenCall {
    CallEvent event{};
    bool reached_driver = false;
  };

  // The call that is under way, or else one that is never logged.
  OpenCall& innermost() { return open[depth]; }

  std::size_t depth = 0;
  std::uint32_t epoch = 0;  // in which they began
  std::uint32_t last_runtime_id = 0;
  std::int64_t sync_start_ticks = 0;
  bool asking_driver = false;
  // Of the calls that share an id, only the outermost is considered for a stack.
  std::uint32_t considered_id = 0;
  std::uint32_t stack_id = 0;  // of the last call that got one
  SiteSampler sampler;
  // The start of the call that is under way, or 0. The control thread reads it.
  std::atomic<std::int64_t> busy_since_ticks{0};
  // From 1 up to `depth`. There is more than one only if a call makes another with a new id.
  std::array<OpenCall, 8> open;
  KernelInspector::Memo kernels;
  StreamIds::Memo streams;
  GraphWatcher::Memo graphs;
  StackTaker::Memo stacks;
};
using CallLogs = ThreadLogs<CallState>;

// Thread-safe, and it lets no exception out. It waits only where the program asks for that: for the
// window that cudaProfilerStart or Stop opens or closes, and for a Detach before a capture begins.
class CallRecorder {
 public:
  enum class Mode {
    kWatch,      // only what later Sessions will need to know
    kDescribe,   // and notes for the calls that CUPTI's activity records bring
    kRecord,     // and the calls themselves
    kRecordAll,  // the muted ones too
  };

  // `client` must have loaded CUPTI. `on_profiler_api` hears of cudaProfilerStart and Stop.
  CallRecorder(const CuptiClient& client, const Clock& clock, CudaFacts& facts, CallLogs& logs,
               std::function<void(bool start)> on_profiler_api);

  void OnAttach();
  // Calls that are under way are forgotten.
  void SetMode(Mode mode);
  // For each window. `afresh`, unless it will be read with those that have used up the samples.
  void TakeStacks(CallSiteTracing which, bool afresh);
  // Whether a callback has failed, for want of memory, since the last call.
  bool TakeFailure() { return failed_.exchange(false); }
  // Whether a thread's call has had the id of the one before it, since the last call.
  bool TakeRepeatedId() { return repeated_id_.exchange(false); }

  void OnCall(CallType type, CUpti_CallbackId id, const CUpti_CallbackData& call) noexcept;
  void OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) noexcept;

 private:
  using Thread = CallLogs::Thread;

  void BeginCall(Thread& thread, CallEvent::Type type, CUpti_CallbackId id, const CallInfo& info,
                 const CUpti_CallbackData& call);
  void EndCall(Thread& thread, CallEvent::Type type, CUpti_CallbackId id, const CallInfo& info,
               const CUpti_CallbackData& call);
  void EnterLaunch(Thread& thread, const CallInfo& info, const CUpti_CallbackData& call);
  void ExitLaunch(Thread& thread, const CallInfo& info, const CUpti_CallbackData& call);
  [[gnu::noinline]] void DescribeCall(CallState& state, const CallInfo& info,
                                      const CUpti_CallbackData& call);
  [[gnu::noinline]] void EnterRole(Thread& thread, const CallInfo& info,
                                   const CUpti_CallbackData& call);
  [[gnu::noinline]] void ExitRole(Thread& thread, const CallInfo& info,
                                  const CUpti_CallbackData& call);
  std::uint32_t StreamOf(Thread& thread, const CallInfo& info, const CUpti_CallbackData& call);
  void ConsiderStack(Thread& thread, CallType type, const CallInfo& info,
                     const CUpti_CallbackData& call);
  [[gnu::noinline]] void LogStack(Thread& thread, CallType type, std::uint64_t subject,
                                  const CUpti_CallbackData& call);
  void OnNodeCreated(Thread& thread);
  void NoteNodeId(Thread& thread, const CUpti_ResourceData& resource, bool cloned);
  void OnContextEnding(Thread& thread, CUcontext context);
  void OnModuleLoaded(const CUpti_ResourceData& resource);
  [[nodiscard]] Mode mode() const { return mode_.load(std::memory_order_acquire); }

  const CuptiLibrary& cupti_;
  const Clock& clock_;
  CudaFacts& facts_;
  CallLogs& logs_;
  const std::function<void(bool)> on_profiler_api_;
  const StackTaker stacks_;
  const DriverQueries queries_;
  KernelInspector kernels_{queries_, facts_};
  StreamIds streams_{cupti_, queries_, facts_};
  GraphWatcher graphs_{cupti_, queries_, kernels_, facts_};
  std::atomic<Mode> mode_{Mode::kWatch};
  std::atomic<std::uint32_t> epoch_{1};
  std::atomic<CallSiteTracing> call_sites_{CallSiteTracing::kOff};
  std::atomic<std::uint32_t> sampling_round_{1};
  std::atomic<bool> failed_{false};
  std::atomic<bool> repeated_id_{false};
};

}  // namespace gpuprof::impl
