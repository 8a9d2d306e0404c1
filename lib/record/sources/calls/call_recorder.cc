#include "lib/record/sources/calls/call_recorder.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "lib/base/cuda_results.h"
#include "lib/format/modules.h"
#include "lib/record/host/worker.h"
#include "lib/record/sources/facts/device_launches.h"

namespace gpuprof::impl {
namespace {

constexpr int kHostToHost = 0;  // cudaMemcpyHostToHost

// The few calls that return something else than an error code return no less than an int.
int ResultOf(const CUpti_CallbackData& call) {
  const void* value = call.functionReturnValue;
  return value == nullptr ? 0 : *static_cast<const int*>(value);
}

bool Failed(const CUpti_CallbackData& call) {
  const int result = ResultOf(call);
  return result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY;
}

CUstream StreamParameter(const CallInfo& info, const CUpti_CallbackData& call) {
  if (info.role == CallRole::kLaunchEx) return Parameter<const CUlaunchConfig*>(call, 0)->hStream;
  if (info.stream_word == CallInfo::kDefaultStream) return nullptr;
  return Parameter<CUstream>(call, info.stream_word);
}

}  // namespace

CallRecorder::CallRecorder(const CuptiClient& client, const Clock& clock, CudaFacts& facts,
                           CallLogs& logs, std::function<void(bool)> on_profiler_api)
    : cupti_(client.library()),
      clock_(clock),
      facts_(facts),
      logs_(logs),
      on_profiler_api_(std::move(on_profiler_api)),
      stacks_(ModuleAt(client.driver().Symbol("cuInit")),
              ModuleAt(reinterpret_cast<const void*>(cupti_.GetVersion))),
      queries_{client.driver()} {}

void CallRecorder::OnAttach() {
  kernels_.OnAttach(queries_.driver.Initialized());
  streams_.ForgetAnswers();
}

void CallRecorder::SetMode(Mode mode) {
  ++epoch_;
  mode_ = mode;
}

void CallRecorder::TakeStacks(CallSiteTracing which, bool afresh) {
  if (afresh) ++sampling_round_;
  call_sites_ = which;
}

// Most calls are launches, and a real program empties the CPU's caches between two of them. So
// their code is gathered here in one piece, and all that is rarer is kept out of line.
[[gnu::flatten]] void CallRecorder::OnCall(CallType type, CUpti_CallbackId id,
                                           const CUpti_CallbackData& call) noexcept {
  const CallInfo* info = FindCall(facts_.calls, type, id);
  const Mode now = mode();
  if (info == nullptr || (now == Mode::kWatch && !WatchedAlways(info->role))) return;
  Thread* thread = logs_.OwnIfAny();
  if (thread == nullptr && !OnOwnThread()) thread = logs_.Own();
  if (thread == nullptr || thread->state.asking_driver) return;
  const CallEvent::Type event_type =
      type == kRuntimeCall ? CallEvent::kRuntime : CallEvent::kDriver;
  const bool recording = now == Mode::kRecordAll || (now == Mode::kRecord && !info->muted);
  const bool shown = recording || now == Mode::kDescribe;
  const bool has_other_role = info->role != CallRole::kNone && !IsLaunch(info->role);
  const bool finished = Quietly([&] {
    if (now == Mode::kDescribe) DescribeCall(thread->state, *info, call);
    if (call.callbackSite == CUPTI_API_ENTER) {
      // Before the call's time is taken, and for a wait, while the GPU is still busy.
      if (shown && info->stack >= StackRule::kSampled) ConsiderStack(*thread, type, *info, call);
      if (recording) BeginCall(*thread, event_type, id, *info, call);
      if (IsLaunch(info->role)) EnterLaunch(*thread, *info, call);
      if (has_other_role) EnterRole(*thread, *info, call);
    } else {
      if (IsLaunch(info->role)) ExitLaunch(*thread, *info, call);
      if (has_other_role) ExitRole(*thread, *info, call);
      if (recording) EndCall(*thread, event_type, id, *info, call);
      const bool explains_failure = recording && info->stack != StackRule::kNever && Failed(call);
      // The runtime may get over a failure of the driver call inside it.
      if (explains_failure && thread->state.depth == 0) LogStack(*thread, type, 0, call);
    }
  });
  if (!finished) failed_ = true;
}

void CallRecorder::BeginCall(Thread& thread, CallEvent::Type type, CUpti_CallbackId id,
                             const CallInfo& info, const CUpti_CallbackData& call) {
  CallState& state = thread.state;
  const std::uint32_t epoch = epoch_.load(std::memory_order_relaxed);
  if (std::exchange(state.epoch, epoch) != epoch) {
    state.depth = 0;
    state.last_runtime_id = 0;
  }
  if (state.depth > 0 && state.innermost().event.correlation == call.correlationId) return;
  // Driver calls inside a runtime call that is not recorded share their id with good reason.
  if (type == CallEvent::kRuntime && call.correlationId != 0) {
    if (call.correlationId == state.last_runtime_id) repeated_id_ = true;
    state.last_runtime_id = call.correlationId;
  }
  if (state.depth + 1 == state.open.size()) {
    failed_ = true;
    return;
  }
  const bool on_host = info.has_copy_kind && Parameter<int>(call, 3) == kHostToHost;
  const auto flags = static_cast<std::uint8_t>(on_host ? kNoWorkDue : 0U);
  const std::int64_t now = clock_.Ticks();
  state.open[++state.depth] = {
      {now, 0, call.correlationId, 0, 0, static_cast<std::uint16_t>(id), type, flags}};
  if (state.depth == 1) state.busy_since_ticks.store(now, std::memory_order_relaxed);
}

void CallRecorder::EndCall(Thread& thread, CallEvent::Type type, CUpti_CallbackId id,
                           const CallInfo& info, const CUpti_CallbackData& call) {
  CallState& state = thread.state;
  CallEvent& event = state.innermost().event;
  const bool is_its_exit =
      event.id == id && event.type == type && event.correlation == call.correlationId;
  if (state.depth == 0 || !is_its_exit) return;
  event.end_or_value = static_cast<std::uint64_t>(clock_.Ticks());
  const int result = ResultOf(call);
  event.result = static_cast<std::uint32_t>(result);
  // The runtime answers a copy or memset of no bytes by itself.
  const bool on_host = (event.flags & kNoWorkDue) != 0;
  if (info.runtime_transfer && !state.innermost().reached_driver && !on_host)
    event.flags |= kNoWorkDue | kNoBytes;
  Append(thread.log, event);
  if (--state.depth == 0) state.busy_since_ticks.store(0, std::memory_order_release);
  if (result != 0 && info.does_work && EndsContext(result)) facts_.context_error = result;
}

// What BeginCall and EndCall learn that CUPTI's own record of the call will not show.
void CallRecorder::DescribeCall(CallState& state, const CallInfo& info,
                                const CUpti_CallbackData& call) {
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  const bool may_wait = info.role == CallRole::kSync || info.role == CallRole::kTransfer ||
                        info.role == CallRole::kFree;
  if (may_wait) state.busy_since_ticks = entering ? clock_.Ticks() : 0;
  if (!info.runtime_transfer) return;
  const bool reached_driver = std::exchange(state.innermost().reached_driver, false);
  if (!entering && !reached_driver) facts_.notes.Write(call.correlationId, {nullptr, kNoWorkDue});
}

void CallRecorder::EnterRole(Thread& thread, const CallInfo& info, const CUpti_CallbackData& call) {
  CallState& state = thread.state;
  if (info.role == CallRole::kProfilerStop) {
    // A window may end within this call, and must not wait for it.
    state.busy_since_ticks = 0;
    on_profiler_api_(false);
  } else if (WatchedAlways(info.role)) {
    graphs_.OnEnter(info.role, state.graphs);
  } else if (info.role == CallRole::kSync) {
    state.sync_start_ticks = clock_.Ticks();
  } else if (info.role == CallRole::kAllocate) {
    facts_.notes.Write(call.correlationId, {nullptr, 0, 0, call.contextUid});
  }
}

// On entering, since the kernel's record may be delivered before the call returns.
void CallRecorder::EnterLaunch(Thread& thread, const CallInfo& info,
                               const CUpti_CallbackData& call) {
  thread.state.asking_driver = true;
  const absl::Cleanup done = [&] { thread.state.asking_driver = false; };
  const KernelFacts* kernel =
      kernels_.Inspect(LaunchOf(info.role, call), call.symbolName, thread.state.kernels);
  if (kernel != nullptr) facts_.notes.Write(call.correlationId, {kernel});
  if (facts_.first_noted_launch.load(std::memory_order_relaxed) == 0)
    facts_.first_noted_launch = call.correlationId;
}

void CallRecorder::ExitLaunch(Thread& thread, const CallInfo& info,
                              const CUpti_CallbackData& call) {
  thread.state.innermost().reached_driver = true;
  // A launch that asks for too much shared memory fails, and may then be allowed and tried again,
  // with another occupancy.
  if (ResultOf(call) != CUDA_SUCCESS) return thread.state.kernels.Forget();
  thread.state.asking_driver = true;
  const absl::Cleanup done = [&] { thread.state.asking_driver = false; };
  // The kernel's record has the id. This only gets a new stream described.
  std::ignore = StreamOf(thread, info, call);
}

std::uint32_t CallRecorder::StreamOf(Thread& thread, const CallInfo& info,
                                     const CUpti_CallbackData& call) {
  if (info.stream_word == CallInfo::kNoWord && info.role != CallRole::kLaunchEx) return 0;
  return streams_.IdOf(call.context, StreamParameter(info, call), info.per_thread_stream,
                       thread.state.streams, thread.log);
}

void CallRecorder::ExitRole(Thread& thread, const CallInfo& info, const CUpti_CallbackData& call) {
  CallState& state = thread.state;
  if (info.role == CallRole::kProfilerStart) return on_profiler_api_(true);
  const int result = ResultOf(call);
  // Only a call that worked vouches for the handles that it was given.
  const bool succeeded = result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY;
  const std::int64_t sync_end_ticks = info.sync != 0 ? clock_.Ticks() : 0;
  state.asking_driver = true;
  const absl::Cleanup done = [&] { state.asking_driver = false; };
  if (info.role == CallRole::kSetCacheConfig) kernels_.ForgetAnswers();
  if (info.role == CallRole::kSetKernelAttribute) kernels_.OnSetAttribute(call);
  if (WatchedAlways(info.role))
    graphs_.OnExit(info.role, call, succeeded, state.graphs, state.kernels);
  CallNote note;
  if (info.role == CallRole::kGraphLaunch && succeeded)
    note.flags = graphs_.OnLaunched(Parameter<CUgraphExec>(call, 0));
  if (mode() == Mode::kWatch) return;

  state.innermost().reached_driver = true;
  const std::uint32_t stream = succeeded ? StreamOf(thread, info, call) : 0;
  if (info.amount_word != CallInfo::kNoWord &&
      Parameter<std::uint64_t>(call, info.amount_word) == 0)
    note.flags = kNoWorkDue | kNoBytes;
  if (info.role == CallRole::kGraphLaunch || info.role == CallRole::kOrdered) note.stream = stream;

  if (mode() == Mode::kDescribe) {
    if (note.flags != 0 || note.stream != 0) facts_.notes.Write(call.correlationId, note);
    return;
  }
  state.innermost().event.flags |= static_cast<std::uint8_t>(note.flags);
  if (note.stream != 0) state.innermost().event.stream_or_context = note.stream;
  // A wait whose beginning was missed is no more recorded than its call.
  if (info.sync == 0 || state.sync_start_ticks == 0) return;
  Append(thread.log,
         {std::exchange(state.sync_start_ticks, 0), static_cast<std::uint64_t>(sync_end_ticks),
          call.correlationId, call.contextUid, stream, info.sync, CallEvent::kSync, 0});
}

void CallRecorder::ConsiderStack(Thread& thread, CallType type, const CallInfo& info,
                                 const CUpti_CallbackData& call) {
  CallState& state = thread.state;
  if (std::exchange(state.considered_id, call.correlationId) == call.correlationId) return;
  if (state.depth > 0 && state.innermost().event.correlation == call.correlationId) return;
  const bool has_subject = info.subject_word != CallInfo::kNoWord && call.functionParams != nullptr;
  const std::uint64_t subject = has_subject ? Parameter<std::uint64_t>(call, info.subject_word)
                                            : reinterpret_cast<std::uintptr_t>(&info);
  const bool sampling = info.stack == StackRule::kSampled &&
                        call_sites_.load(std::memory_order_relaxed) != CallSiteTracing::kAll;
  // Most other ways to the same kernel leave the stack at another depth, so they count apart.
  const auto depth = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const std::uint32_t round = sampling_round_.load(std::memory_order_relaxed);
  if (!sampling || state.sampler.Takes(subject + (depth << 24), round))
    LogStack(thread, type, subject, call);
}

void CallRecorder::LogStack(Thread& thread, CallType type, std::uint64_t subject,
                            const CUpti_CallbackData& call) {
  if (call_sites_.load(std::memory_order_relaxed) == CallSiteTracing::kOff) return;
  if (std::exchange(thread.state.stack_id, call.correlationId) == call.correlationId) return;
  const StackTaker::Callers& callers = stacks_.Take(type, subject, thread.state.stacks);
  if (callers.empty()) return;
  Append(thread.log,
         {clock_.Ticks(), callers.size(), call.correlationId, 0, 0,
          static_cast<std::uint16_t>(type), CallEvent::kCallSite, 0},
         callers.data());
}

// This tells a captured launch, which leaves no GPU record, from a lost one.
void CallRecorder::OnNodeCreated(Thread& thread) {
  if (mode() == Mode::kWatch || thread.state.graphs.instantiating) return;
  Append(thread.log, {clock_.Ticks(), 0, 0, 0, 0, 0, CallEvent::kCapture, 0});
}

// Work that is replayed names a clone of the node that was captured.
void CallRecorder::NoteNodeId(Thread& thread, const CUpti_ResourceData& resource, bool cloned) {
  const auto* graph = static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
  if (mode() == Mode::kWatch || graph == nullptr || cupti_.get_graph_node_id == nullptr) return;
  const auto ask = [&](CUgraphNode node, std::uint64_t& id) {
    return node != nullptr && cupti_.get_graph_node_id(node, &id) == CUPTI_SUCCESS;
  };
  std::uint64_t id = 0;
  std::uint64_t original = 0;
  if (ask(graph->node, id) && (!cloned || ask(graph->originalNode, original)))
    Append(thread.log, CallEvent::OfGraphNode(clock_.Ticks(), id, original));
}

void CallRecorder::OnContextEnding(Thread& thread, CUcontext context) {
  ++facts_.contexts_destroyed;
  streams_.ForgetAnswers();
  kernels_.ForgetAnswers();
  CallEvent& call = thread.state.innermost().event;
  if (cupti_.GetContextId(context, &call.stream_or_context) == CUPTI_SUCCESS)
    call.flags |= CallEvent::kDestroyedContext;
}

void CallRecorder::OnModuleLoaded(const CUpti_ResourceData& resource) {
  const auto* module = static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
  if (module == nullptr || module->pCubin == nullptr) return;
  for (std::string& function : FunctionsThatMayLaunch({module->pCubin, module->cubinSize}))
    facts_.device_launchers.Intern(std::move(function));
}

void CallRecorder::OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) noexcept {
  Thread* thread = logs_.Own();
  if (thread == nullptr) return;
  const bool finished = Quietly([&] {
    std::int64_t never = 0;
    switch (id) {
      case CUPTI_CBID_RESOURCE_CONTEXT_CREATED:
        facts_.has_context = true;
        break;
      case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
        OnContextEnding(*thread, resource.context);
        break;
      case CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING:
        facts_.stream_names.Forget(resource.resourceHandle.stream);
        streams_.ForgetAnswers();
        break;
      case CUPTI_CBID_RESOURCE_MODULE_LOADED:
        OnModuleLoaded(resource);
        break;
      case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING:
        facts_.first_unload_ns.compare_exchange_strong(never, clock_.TraceNs());
        kernels_.ForgetAnswers();
        break;
      case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
        OnNodeCreated(*thread);
        if (!thread->state.graphs.instantiating) NoteNodeId(*thread, resource, false);
        break;
      case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
        NoteNodeId(*thread, resource, true);
        if (!thread->state.graphs.instantiating) break;
        thread->state.graphs.cloned.push_back(
            static_cast<const CUpti_GraphData*>(resource.resourceDescriptor)->originalNode);
        break;
      default:
        break;
    }
  });
  if (!finished) failed_ = true;
}

}  // namespace gpuprof::impl
