#include "lib/record/sources/calls/call_producer.h"

#include <utility>

#include "lib/base/muted_calls.h"

namespace gpuprof::impl {
namespace {

constexpr CUpti_CallbackId kResources[] = {
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED,         CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_LOADED,
    CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,  CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
};

// Long enough for a thread that was preempted in a quick call.
constexpr std::int64_t kWaitForCallsNs = 250'000'000;

Gap CallLogsWereFull(std::uint64_t lost) {
  return {kCallSources, CoverageState::kPartial, "Calls came faster than they could be written.",
          "Record less, with GPUPROF_API=off or GPUPROF_CAPTURE.", lost};
}

Gap CallbackFailed() {
  return {kCuptiSources, CoverageState::kPartial,
          "gpuprof could not follow one of the program's CUDA calls.",
          "Check that the process has memory to spare, and record again."};
}

Gap IdRepeated() {
  return {kCuptiSources,
          CoverageState::kPartial,
          "CUPTI gave several calls of one thread the same id, as it does once a profiler has "
          "stopped during one of that thread's calls.",
          "Record in a fresh process.",
          0,
          Gap::Effect::kUnsure};
}

Gap GraphAllocated() {
  return {Bit(Source::kAllocations), CoverageState::kPartial,
          "A graph with memory nodes ran, and CUPTI does not report what those allocate and free.",
          "Read cudaGraphMemAttrUsedMemHigh, or allocate outside the graph."};
}

Gap BodiesWithoutCalls() {
  return {kGpuWork, CoverageState::kPartial,
          "A graph with conditional nodes ran, and only API calls can show that it had ended.",
          RowOf(Source::kApiCalls).turn_on};
}

Gap StillInCalls(std::uint64_t calls) {
  return {Bit(Source::kApiCalls) | Bit(Source::kSyncs), CoverageState::kPartial,
          "Other threads were still inside CUDA calls, which are recorded when they return.",
          "Let those calls return first.", calls};
}

}  // namespace

CallProducer::CallProducer(const ProducerContext& context, CuptiClient& cupti, CudaFacts& facts,
                           std::function<void(bool)> on_profiler_api)
    : context_(context),
      cupti_(cupti),
      facts_(facts),
      on_profiler_api_(std::move(on_profiler_api)),
      chunks_([this](EncodedChunk chunk) { context_.sink.Push(std::move(chunk), 0); }) {
  logs_.budget().wake_reader = [this] { context_.control.Nudge(); };
  cupti.ListenToCalls(*this);
}

Status CallProducer::Attach(const Settings& settings) {
  Status status = cupti_.Attach(settings.cupti_path);
  // Even after a failure, whose trace should say which libraries were tried.
  if (!described_) context_.sink.Describe([&](ProcessInfo& process) { cupti_.Describe(process); });
  described_ |= status.ok();
  return status;
}

Status CallProducer::OnAttach() {
  {
    const MutexLock lock(mutex_);
    if (recorder_) {
      facts_.ForgetAttachment();
      if (!facts_.stream_goes_on) streams_.clear();
    } else {
      facts_.calls = ReadCallTable(cupti_.library());
      recorder_.emplace(cupti_, context_.clock, facts_, logs_, on_profiler_api_);
    }
  }
  recorder_->OnAttach();
  for (const CallType type : {kRuntimeCall, kDriverCall})
    callback_on_[type].assign(facts_.calls[type].size(), false);
  for (const CUpti_CallbackId id : kResources) {
    if (Status enabled = cupti_.EnableResourceCallback(id); !enabled.ok()) return enabled;
  }
  return Trace(ApiTracing::kOff);
}

bool CallProducer::Wanted(const CallInfo& call, ApiTracing api) const {
  if (WatchedAlways(call.role)) return true;
  if (call.name.empty() || api == ApiTracing::kOff) return false;
  if (!facts_.calls_by_callback)
    return call.role != CallRole::kNone || call.stack >= StackRule::kSampled ||
           call.runtime_transfer;
  return !call.muted || api == ApiTracing::kAll;
}

// A callback stays on until Detach. If one is switched off while a thread is inside its call, CUPTI
// takes that thread to be inside it for ever, and gives all its later calls the same id.
Status CallProducer::Trace(ApiTracing api) {
  using Mode = CallRecorder::Mode;
  const Mode recording = api == ApiTracing::kAll ? Mode::kRecordAll : Mode::kRecord;
  const Mode tracing = facts_.calls_by_callback ? recording : Mode::kDescribe;
  recorder_->SetMode(Mode::kWatch);
  api_ = api;
  facts_.first_noted_launch = 0;
  if (!cupti_.Health().ok()) return cupti_.Health();
  for (const CallType type : {kRuntimeCall, kDriverCall}) {
    for (CUpti_CallbackId id = 0; id < facts_.calls[type].size(); ++id) {
      if (callback_on_[type][id] || !Wanted(facts_.calls[type][id], api)) continue;
      if (Status set = cupti_.EnableCallback(type, id); !set.ok()) return set;
      callback_on_[type][id] = true;
    }
  }
  // Only now, so that no driver call is taken for the outermost while its runtime call is unseen.
  tracing_since_ticks_ = context_.clock.Ticks();
  if (api != ApiTracing::kOff) recorder_->SetMode(tracing);
  return {};
}

Result<Claim> CallProducer::Enable(const Settings& settings) {
  if (!std::exchange(enabled_, true)) {
    facts_.context_error = 0;
    facts_.graph_allocated = false;
    facts_.conditional_graph_launched = false;
    // Earlier releases have not been shown to give GPU work an id without their records of calls.
    facts_.calls_by_callback =
        cupti_.library().version >= kCupti12_8 && !facts_.callback_ids_failed;
  }
  recorder_->TakeStacks(settings.choice.call_sites, /*afresh=*/!settings.continues);
  // A window that is settling may still be waiting for calls.
  const ApiTracing api = settings.choice.api;
  if (api != api_ && api != ApiTracing::kOff) {
    const std::uint64_t forgotten = api_ == ApiTracing::kOff ? 0 : CallsUnderWay(INT64_MAX);
    if (forgotten > 0)
      context_.sink.Report(StillInCalls(forgotten), RecordSink::Loss::kOfTheMoment);
    if (Status traced = Trace(api); !traced.ok()) return traced;
  }
  Claim claim;
  if (api == ApiTracing::kOff) {
    claim.gaps.push_back({kCallSources, CoverageState::kOff,
                          "Only GPU work was traced, without the calls that launched it.",
                          RowOf(Source::kApiCalls).turn_on});
  } else if (facts_.calls_by_callback) {
    claim.sources = kCallSources;
  }
  if (api == ApiTracing::kDefault)
    claim.muted_calls.assign(std::begin(kMutedCalls), std::end(kMutedCalls));
  return claim;
}

// The latest streams are kept. The reader takes a full list to lack some.
void CallProducer::LearnStreams() {
  bool changed = false;
  for (const StreamInfo& stream : rows_.TakeStreams()) {
    const auto [known, added] = streams_.emplace(stream.id, stream);
    const bool renamed = !stream.name.empty() && stream.name != known->second.name;
    if (renamed) known->second.name = stream.name;
    // A later attachment may give the id to another stream.
    const bool replaced = stream.cuda_id && stream.cuda_id != known->second.cuda_id;
    if (replaced) known->second = stream;
    changed |= added || renamed || replaced;
  }
  if (!changed) return;
  for (auto oldest = streams_.begin();
       streams_.size() > kMaxListedStreams && oldest != streams_.end();)
    oldest = oldest->second.is_default ? std::next(oldest) : streams_.erase(oldest);
  while (streams_.size() > kMaxListedStreams) streams_.erase(std::next(streams_.begin()));
  std::vector<StreamInfo> streams;
  streams.reserve(streams_.size());
  for (const auto& [id, stream] : streams_) streams.push_back(stream);
  context_.sink.Describe([&](ProcessInfo& process) { process.streams = std::move(streams); });
}

void CallProducer::Drain() {
  if (!recorder_) return;
  const TickConverter ticks = context_.clock.Calibrate();
  chunks_.set_max_rows(context_.sink.max_chunk_rows());
  logs_.Drain(context_.threads,
              [&ticks, rows = &rows_](const CallLogs::Thread& thread, std::string_view events) {
                return rows->Read(events, thread.info.id, ticks);
              });
  LearnStreams();
  if (const std::string failure = rows_.TakeFailure(); !failure.empty())
    context_.sink.Mention(failure);
  if (const std::uint64_t lost = logs_.budget().lost.exchange(0))
    context_.sink.Report(CallLogsWereFull(lost), RecordSink::Loss::kOfTheMoment);
  if (facts_.graph_allocated.exchange(false))
    context_.sink.Report(GraphAllocated(), RecordSink::Loss::kOfTheMoment);
  if (recorder_->TakeRepeatedId()) context_.sink.Report(IdRepeated(), RecordSink::Loss::kLasting);
  if (recorder_->TakeFailure()) context_.sink.Report(CallbackFailed(), RecordSink::Loss::kLasting);
}

void CallProducer::Poll(bool /*flush*/) {
  const MutexLock lock(mutex_);
  Drain();
}

std::uint64_t CallProducer::CallsUnderWay(std::int64_t begun_by_ticks) {
  std::uint64_t calls = 0;
  const MutexLock lock(mutex_);
  logs_.ForEach(context_.threads, [&](const CallLogs::Thread& thread) {
    const std::int64_t since = thread.state.busy_since_ticks;
    if (since >= tracing_since_ticks_ && since <= begun_by_ticks && !thread.exited) ++calls;
  });
  return calls;
}

Settlement CallProducer::Settle(const Edge& edge) {
  Settlement settlement;
  if ((edge.claimed & kCallSources) == 0) {
    if (facts_.conditional_graph_launched) settlement.gaps.push_back(BodiesWithoutCalls());
    return settlement;
  }
  // If CUPTI has shut itself down, the activity's producer says so.
  if (facts_.calls_by_callback && cupti_.Health().ok()) settlement.confirmed = kCallSources;
  const std::uint64_t calls = CallsUnderWay(edge.at.ticks);
  if (calls == 0) return settlement;
  const bool out_of_time = ClockNs(CLOCK_MONOTONIC) - edge.at.steady_ns > kWaitForCallsNs;
  settlement.pending = !edge.last_call && !out_of_time;
  settlement.gaps.push_back(StillInCalls(calls));
  return settlement;
}

void CallProducer::HandOver() {
  const MutexLock lock(mutex_);
  Drain();
  chunks_.Cut();
}

void CallProducer::Disable() {
  enabled_ = false;
  if (cupti_.attached() && api_ != ApiTracing::kOff) std::ignore = Trace(ApiTracing::kOff);
}

}  // namespace gpuprof::impl
