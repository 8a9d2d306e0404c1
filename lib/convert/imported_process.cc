#include "lib/convert/imported_process.h"

#include <algorithm>
#include <utility>

namespace gpuprof::impl {

void ImportedProcess::Add(Kind kind, const Shape& shape, const Row& row) {
  if (const std::optional<Source> source = SourceOf(kind, shape)) seen_ |= Bit(*source);
  if (row.start > 0) {
    earliest_ns_ = std::min(earliest_ns_, row.start);
    latest_ns_ = std::max({latest_ns_, row.start, row.end});
  }
  chunks().Add(kind, shape, row);
  ChargeFrames();
}

void ImportedProcess::ChargeFrames() {
  if (builder_.bytes() == charged_bytes_) return;
  memory_.Charge(builder_.bytes() - std::exchange(charged_bytes_, builder_.bytes()));
}

void ImportedProcess::NotePid(std::uint32_t pid) {
  if (!pid_) pid_ = pid;
  several_pids_ = several_pids_ || pid != *pid_;
}

Sources ImportedProcess::traced() const {
  Sources sources = seen_;
  // Both tools trace the calls and the GPU's work together. Records of syncs are a switch apart.
  if ((seen_ & Bit(Source::kApiCalls)) != 0) {
    sources |= (kCallSources & ~Bit(Source::kSyncs)) | kGpuWork;
  } else {
    sources &= ~kCallSources;
  }
  if ((seen_ & kUmSources) != 0) sources |= kMigrations;
  return sources;
}

void ImportedProcess::LeaveOff(Sources sources, const std::string& cause,
                               const std::string& remedy) {
  const Sources absent = sources & ~window.sources;
  if (absent != 0) window.Add({absent, CoverageState::kOff, cause, remedy});
}

std::vector<Segment> ImportedProcess::Finish() {
  if (pid_) info.pid = *pid_;
  if (several_pids_) {
    window.Add({kCallSources | kRangeSources, CoverageState::kPartial,
                "The file holds several processes, which are read as one.",
                "Give each process's own file.", 0, Gap::Effect::kUnsure});
  }
  window.keep_all = true;
  window.begin_ns = std::min(earliest_ns_, latest_ns_);
  window.end_ns = latest_ns_;
  chunks().Cut();
  ChargeFrames();
  return builder_.Finish(info, window);
}

Allowance AllowanceForImports() { return {"Converting these traces", "Read fewer files at once"}; }

}  // namespace gpuprof::impl
