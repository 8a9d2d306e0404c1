#include "lib/record/sources/os_calls/os_call_producer.h"

#include <algorithm>
#include <utility>

#include "lib/base/text.h"
#include "lib/format/modules.h"

namespace gpuprof::impl {
namespace {

constexpr Sources kOsCalls = Bit(Source::kOsCalls);

Gap OsCallsNotPreloaded() {
  return {kOsCalls, CoverageState::kUnavailable,
          "This process was started without this release's libgpuprof_osrt.so in LD_PRELOAD.",
          "Use `gpuprof run --osrt`, and let a launcher pass LD_PRELOAD on."};
}

Gap OsCallLogWasFull(std::uint64_t lost) {
  return {kOsCalls, CoverageState::kPartial, "OS calls came faster than they could be written.",
          "Record less, with GPUPROF_CAPTURE.", lost};
}

Gap OsCallUnfinished(std::uint64_t unread) {
  return {kOsCalls, CoverageState::kPartial,
          "A thread was interrupted while it logged an OS call, and did not go on.",
          "Record again.", unread};
}

bool LiesIn(const std::vector<ModuleInfo>& modules, const void* code) {
  const auto address = reinterpret_cast<std::uintptr_t>(code);
  return std::any_of(modules.begin(), modules.end(),
                     [&](const ModuleInfo& m) { return m.begin <= address && address < m.end; });
}

OsCallLog* PreloadedLog() {
  if (gpuprof_internal_os_calls == nullptr) return nullptr;
  return gpuprof_internal_os_calls(OsCallLog::kLayout);
}

}  // namespace

OsCallProducer::OsCallProducer(const ProducerContext& context)
    : context_(context),
      log_(PreloadedLog()),
      chunks_([this](EncodedChunk chunk) { context_.sink.Push(std::move(chunk), 0); }) {}

Result<Claim> OsCallProducer::Enable(const Settings& settings) {
  if (!settings.choice.os_calls) return Claim{};
  if (log_ == nullptr) return Claim{0, {OsCallsNotPreloaded()}};
  if (log_->on) return Claim{kOsCalls};
  std::vector<ModuleInfo> modules = LoadedModules();
  const auto is_programs = [](const ModuleInfo& module) {
    const std::string_view name = FileName(module.path);
    return !StartsWith(name, "libcupti") && !StartsWith(name, "libgpuprof");
  };
  modules.erase(std::remove_if(modules.begin(), modules.end(), is_programs), modules.end());
  const MutexLock lock(mutex_);
  profiler_modules_ = std::move(modules);
  log_->on = true;
  return Claim{kOsCalls};
}

void OsCallProducer::Drain() {
  if (log_ == nullptr) return;
  const Instant now = context_.clock.Now();
  chunks_.set_max_rows(context_.sink.max_chunk_rows());
  ChunkBuilder* chunks = &chunks_;
  const std::vector<ModuleInfo>* ignored = &profiler_modules_;
  log_->Drain([&](const OsCallLog::Call& call) {
    if (LiesIn(*ignored, call.caller)) return;
    Shape shape;
    shape.name = chunks->Name(call.name);
    shape.thread = call.thread;
    chunks->Add(Kind::kOsCall, shape, {now.TraceNsAt(call.start_ns), now.TraceNsAt(call.end_ns)});
  });
  if (const std::uint64_t lost = log_->lost.exchange(0))
    context_.sink.Report(OsCallLogWasFull(lost), RecordSink::Loss::kOfTheMoment);
}

void OsCallProducer::Poll(bool /*flush*/) {
  const MutexLock lock(mutex_);
  Drain();
}

Settlement OsCallProducer::Settle(const Edge& edge) {
  if ((edge.claimed & kOsCalls) == 0) return {};
  if (std::exchange(edge_ticks_, edge.at.ticks) != edge.at.ticks) taken_by_edge_ = log_->taken;
  Poll(true);
  Settlement settlement{kOsCalls};
  if (log_->read >= taken_by_edge_) return settlement;
  // Long enough for a thread that was preempted.
  constexpr std::int64_t kWaitForWriterNs = 250'000'000;
  const bool out_of_time = ClockNs(CLOCK_MONOTONIC) - edge.at.steady_ns > kWaitForWriterNs;
  settlement.pending = !edge.last_call && !out_of_time;
  settlement.gaps.push_back(OsCallUnfinished(taken_by_edge_ - log_->read));
  return settlement;
}

void OsCallProducer::HandOver() {
  const MutexLock lock(mutex_);
  Drain();
  chunks_.Cut();
}

void OsCallProducer::Disable() {
  if (log_ != nullptr) log_->on = false;
}

}  // namespace gpuprof::impl
