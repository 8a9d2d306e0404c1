#include "lib/record/sources/lines/line_producer.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/record/sources/lines/free_counters.h"

namespace gpuprof::impl {
namespace {

constexpr Sources kHotLineSource = Bit(Source::kHotLines);
constexpr std::uint32_t kCuptiWithPcRecord = 22;  // 12.4
// CUPTI's thread decodes samples some time after they were taken. Once none has come for the first
// of these, it has caught up. It may never do so while other threads launch kernels.
constexpr std::int64_t kSamplesQuietNs = 120'000'000;
constexpr std::int64_t kSamplesLatestNs = 2'000'000'000;
// Each hand-over has a row for every line and reason, so they are rare.
constexpr std::int64_t kStallRowsEveryNs = 5'000'000'000;

Gap LinesPartial(std::string cause, std::string remedy, std::uint64_t samples = 0) {
  return {kHotLineSource, CoverageState::kPartial, std::move(cause), std::move(remedy), samples};
}

void AddLosses(const SampleTotals& totals, std::vector<Gap>& gaps) {
  constexpr char kSampleLess[] = "Leave a CPU core free, or sample a shorter run.";
  if (totals.overflowed) {
    gaps.push_back(LinesPartial(
        "The GPU's buffer of samples overflowed before CUPTI had read it, which ends the "
        "sampling.",
        kSampleLess));
  }
  if (totals.dropped > 0)
    gaps.push_back(LinesPartial("The GPU dropped samples.", kSampleLess, totals.dropped));
  // Short kernels always have some in the code that traces them.
  if (totals.unplaced > totals.all / 2) {
    gaps.push_back(LinesPartial(
        "CUPTI placed fewer than half of the samples in the program's kernels, as it does if they "
        "are very short, or if kernels ran earlier while it was attached and not tracing them.",
        "Ask for hot lines in the process's first Session, as `gpuprof run --hot-lines` does.",
        totals.unplaced));
  }
}

}  // namespace

LineProducer::LineProducer(const ProducerContext& context, CuptiClient& cupti, CudaFacts& facts,
                           std::function<void()> on_perf_loaded)
    : context_(context), cupti_(cupti), facts_(facts), on_perf_loaded_(std::move(on_perf_loaded)) {
  cupti.Listen(*this);
}

Status LineProducer::Prepare() {
  if (facts_.kernel_tracing_paused || facts_.counters_kept) {
    return {StatusCode::kBusy, "ProfileCounters has the GPU's counters, which serve one at a time.",
            "Let it return first, and do without GPUPROF_KEEP_COUNTERS."};
  }
  if (prepared_) return {};
  const CuptiLibrary& library = cupti_.library();
  if (library.version < kCuptiWithPcRecord) {
    return {StatusCode::kVersionMismatch,
            "CUPTI " + library.VersionText() + " at " + Quoted(library.path) +
                " is too old for hot lines.",
            "Install the CUPTI of CUDA 12.4 or later, and name it in GPUPROF_CUPTI."};
  }
  const Result<std::shared_ptr<const PerfLibrary>> perf = PerfLibrary::Open(library);
  if (!perf.ok()) return perf.status();
  // Unlike the notice of a load, this also comes for modules from before CUPTI attached.
  Status watched = cupti_.EnableResourceCallback(CUPTI_CBID_RESOURCE_MODULE_PROFILED);
  if (!watched.ok()) return watched;
  perf_ = *perf;
  lines_.emplace(perf_);
  prepared_ = facts_.sampling_lines = true;
  return {};
}

Result<Claim> LineProducer::Enable(const Settings& settings) {
  if (!settings.hot_lines) return Claim{};
  if (recording_) {
    const Gap taken{kHotLineSource, CoverageState::kOff,
                    "Samples have no times, so they go only to the Session that asked first.",
                    "Ask for hot lines in one Session at a time."};
    return Claim{0, {taken}};
  }
  if (Status prepared = Prepare(); !prepared.ok())
    return Claim{kHotLineSource, {GapFrom(prepared, kHotLineSource, CoverageState::kUnavailable)}};
  most_cubin_bytes_ = settings.memory_cap;
  BeginRecording();
  // Contexts that are made later start theirs as they are made.
  const Driver& driver = cupti_.driver();
  driver.InEachContext(nullptr, [&] {
    StartSampling(static_cast<CUcontext>(driver.CurrentContext()));
    return 0;
  });
  context_missed_ = false;
  return Claim{kHotLineSource};
}

// The sampling has gone on since the last Session, and those samples belong to no window.
void LineProducer::BeginRecording() {
  CollectUntilQuiet();
  {
    const MutexLock lock(sampling_mutex_);
    totals_ = {};
    poll_failure_ = {};
  }
  const MutexLock lock(rows_mutex_);
  stalls_.clear();
  recording_ = true;
}

void LineProducer::StartSampling(CUcontext context) {
  tried_contexts_.Intern(context);
  SampledContext* added = nullptr;
  {
    const MutexLock lock(sampling_mutex_);
    const auto is_it = [&](const SampledContext& known) { return known.handle == context; };
    if (std::any_of(contexts_.begin(), contexts_.end(), is_it)) return;
    added = &contexts_.emplace_back(perf_, context);
  }
  const Status started = Guarded([&] {
    const Status free = CheckCountersAreFree(perf_, cupti_.library(), context);
    return free.ok() ? added->sampler.Start() : free;
  });
  on_perf_loaded_();
  const MutexLock lock(sampling_mutex_);
  added->started = started;
}

void LineProducer::OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) noexcept {
  if (!prepared_) return;
  const bool finished = Quietly([&] {
    switch (id) {
      case CUPTI_CBID_RESOURCE_MODULE_PROFILED:
        if (recording_ && tried_contexts_.Find(resource.context) == nullptr) context_missed_ = true;
        return OnModule(resource);
      case CUPTI_CBID_RESOURCE_MODULE_LOADED:
        return OnModule(resource);
      case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING:
        // Another module may take its addresses.
        return context_.control.Nudge();
      case CUPTI_CBID_RESOURCE_CONTEXT_CREATED:
        if (recording_) StartSampling(resource.context);
        return;
      case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
        return OnContextEnding(resource.context);
      default:
        return;
    }
  });
  if (!finished) cubin_left_out_ = true;
}

// This runs in every launch, and takes a lock only for a module that is new.
void LineProducer::OnModule(const CUpti_ResourceData& resource) {
  const auto* module = static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
  if (module == nullptr || module->pCubin == nullptr) return;
  if (known_modules_.Find(module->moduleId) != nullptr) return;
  if (!lines_->Keep({module->pCubin, module->cubinSize}, most_cubin_bytes_)) cubin_left_out_ = true;
  known_modules_.Intern(module->moduleId);
}

// Its last samples can be had only while it lives.
void LineProducer::OnContextEnding(CUcontext context) {
  if (recording_) CollectUntilQuiet();
  const MutexLock lock(sampling_mutex_);
  for (SampledContext& known : contexts_) {
    if (known.handle == context) known.handle = nullptr;
  }
}

bool LineProducer::Collect() {
  if (!cupti_.Health().ok()) return false;
  const MutexLock lock(sampling_mutex_);
  const std::uint64_t before = totals_.all;
  const auto count = [this](const PcRecord& pc, std::string_view reason, std::uint32_t samples) {
    const SourceLine& line = lines_->Find(pc);
    const MutexLock rows_lock(rows_mutex_);
    if (stalls_.empty()) gathering_since_ns_ = context_.clock.TraceNs();
    if (samples > 0) stalls_[line][std::string(reason)] += samples;
  };
  for (SampledContext& sampled : contexts_) {
    if (sampled.handle == nullptr || !sampled.started || !sampled.started->ok()) continue;
    const Status polled = sampled.sampler.Collect(count, totals_);
    if (poll_failure_.ok()) poll_failure_ = polled;
  }
  return totals_.all != before;
}

void LineProducer::CollectUntilQuiet() {
  {
    const MutexLock lock(sampling_mutex_);
    if (contexts_.empty()) return;
  }
  const Deadline latest = After(std::chrono::nanoseconds(kSamplesLatestNs));
  Deadline quiet = After(std::chrono::nanoseconds(kSamplesQuietNs));
  while (!Passed(std::min(quiet, latest))) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    if (Collect()) quiet = After(std::chrono::nanoseconds(kSamplesQuietNs));
  }
}

void LineProducer::Poll(bool /*flush*/) {
  if (prepared_) Collect();
}

std::vector<Gap> LineProducer::Gaps() const {
  std::vector<Gap> gaps;
  const MutexLock lock(sampling_mutex_);
  const auto works = [](const SampledContext& c) { return c.started && c.started->ok(); };
  const bool any_works = std::any_of(contexts_.begin(), contexts_.end(), works);
  for (const SampledContext& sampled : contexts_) {
    if (!sampled.started || sampled.started->ok()) continue;
    gaps.push_back(GapFrom(*sampled.started, kHotLineSource,
                           any_works ? CoverageState::kPartial : CoverageState::kUnavailable));
  }
  if (context_missed_) {
    gaps.push_back(LinesPartial(
        "Kernels ran in a context that was made earlier and is not a primary one, and were not "
        "sampled.",
        "Start the Session before the context is made, as `gpuprof run --hot-lines` does."));
  }
  if (!poll_failure_.ok()) {
    gaps.push_back(LinesPartial(
        "The samples could not be read, as happens if another tool takes the GPU's counters just "
        "as the sampling starts. " +
            poll_failure_.cause(),
        "Sample one process on each GPU at a time."));
  }
  if (cubin_left_out_) {
    gaps.push_back(
        LinesPartial("A module's line table could not be kept, so its lines are unknown.",
                     "Raise GPUPROF_MEMORY_CAP."));
  }
  AddLosses(totals_, gaps);
  return gaps;
}

Settlement LineProducer::Settle(const Edge& edge) {
  if ((edge.claimed & kHotLineSource) == 0 || !recording_) return {};
  const std::int64_t now_ns = ClockNs(CLOCK_MONOTONIC);
  const bool new_edge = std::exchange(edge_steady_ns_, edge.at.steady_ns) != edge.at.steady_ns;
  if (new_edge || edge.work_pending) work_ended_steady_ns_ = last_sample_steady_ns_ = now_ns;
  if (Collect()) last_sample_steady_ns_ = ClockNs(CLOCK_MONOTONIC);

  Settlement settlement{kHotLineSource, Gaps()};
  if (Status health = cupti_.Health(); !health.ok()) settlement.status = health;
  if (!settlement.status.ok()) settlement.confirmed = 0;
  if (now_ns - last_sample_steady_ns_ < kSamplesQuietNs) {
    settlement.pending = !edge.last_call && now_ns - work_ended_steady_ns_ < kSamplesLatestNs;
    settlement.gaps.push_back(LinesPartial("Samples may still have been on their way at the end.",
                                           "Let every thread's kernels end before Stop."));
  }
  const MutexLock lock(rows_mutex_);
  settling_ = true;
  return settlement;
}

void LineProducer::HandOver() {
  if (!recording_) return;
  const MutexLock lock(rows_mutex_);
  const std::int64_t now_ns = context_.clock.TraceNs();
  if (!std::exchange(settling_, false) && now_ns - gathering_since_ns_ < kStallRowsEveryNs) return;
  const std::int64_t since_ns = std::min(now_ns, gathering_since_ns_);
  ChunkBuilder chunks([this](EncodedChunk chunk) { context_.sink.Push(std::move(chunk), 0); });
  for (const auto& [place, by_reason] : std::exchange(stalls_, {})) {
    for (const auto& [reason, samples] : by_reason) {
      Shape shape;
      shape.name = chunks.Name(place.function);
      shape.domain = chunks.Name(place.file);
      shape.short_name = chunks.Name(reason);
      chunks.Add(Kind::kStall, shape, {since_ns, now_ns, 0, place.line, samples});
    }
  }
  chunks.Cut();
}

}  // namespace gpuprof::impl
