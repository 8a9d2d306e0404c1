#include "lib/launch/outcome.h"

#include <gpuprof/summary.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>

#include "lib/analyze/assemble.h"
#include "lib/analyze/assessment.h"
#include "lib/base/text.h"
#include "lib/convert/import.h"
#include "lib/record/cupti/driver.h"

namespace gpuprof::impl {
namespace {

namespace fs = std::filesystem;

// A trace cannot say that it ran out of room, since there was no room to say it.
std::string LackOfRoom(const fs::path& path) {
  constexpr std::uintmax_t kLargestWrite = kMaxPacketBytes;
  std::error_code error;
  const std::uintmax_t size = fs::exists(path, error) ? fs::file_size(path, error) : 0;
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size + kLargestWrite > limit.rlim_cur)
    return " It may have reached the limit on file size (ulimit -f).";
  const fs::space_info space = fs::space(path.parent_path(), error);
  if (error || space.available >= kLargestWrite) return "";
  return " Its disk has only " + HumanBytes(static_cast<double>(space.available)) + " left.";
}

// Sources that were lost in part, and GPU work or counters that could not be recorded at all.
Sources LostSources(const Process& process) {
  Sources lost = 0;
  for (const SourceRow& row : kSourceTable) {
    const Sources source = Bit(row.source);
    const CoverageState state = StateOf(process, source);
    const bool vital =
        (source & (kGpuWork | Bit(Source::kGpuMetrics) | Bit(Source::kHotLines))) != 0;
    if (state == CoverageState::kPartial || (vital && state == CoverageState::kUnavailable))
      lost |= source;
  }
  return lost;
}

// A sentence or two for each loss.
std::vector<std::string> LossesOf(const Model& model) {
  Sources lost = 0;
  for (const Process& process : model.processes) lost |= LostSources(process);
  for (const Gap& gap : model.gaps) lost |= gap.state == CoverageState::kPartial ? gap.sources : 0;
  if (model.processes.empty()) return {"It holds no recording."};
  if (lost == 0) return {};
  return Assess(model, lost).notes;
}

bool OnlyLoadedDriver(const Result<Trace>& trace) {
  if (!trace.ok()) return false;
  const auto model = ModelOf(*trace);
  const auto is_bystander = [&](const Process& process) { return IsBystander(*model, process); };
  return !model->processes.empty() &&
         std::all_of(model->processes.begin(), model->processes.end(), is_bystander);
}

// Only `stats` reads a trace in slices.
Result<Trace> LoadWritten(const std::vector<std::string>& paths) {
  Result<Trace> trace = LoadAnyTraces(paths);
  if (trace.status().code() != StatusCode::kResourceExhausted) return trace;
  return Status(StatusCode::kResourceExhausted, trace.status().cause(),
                "Use `gpuprof stats`, which reads it in slices.");
}

void PrintSummary(const Result<Trace>& trace, std::size_t width, std::ostream& out) {
  out << '\n';
  if (trace.ok()) {
    out << Render(Summary(*trace), {Format::kColumn, TimeUnit::kNanoseconds, width});
  } else {
    out << trace.status() << '\n';
  }
  out << '\n';
}

void PrintTrace(const std::string& path, const Result<Trace>& trace, bool with_losses,
                std::ostream& out) {
  out << "gpuprof: wrote " << Printable(path);
  if (!trace.ok()) {
    out << ", but could not check it for loss. " << trace.status() << '\n';
    return;
  }
  const std::vector<std::string> losses = LossesOf(*ModelOf(*trace));
  if (!losses.empty()) out << ", which is incomplete." << LackOfRoom(path);
  out << '\n';
  if (!with_losses) return;
  for (const std::string& loss : losses) out << "gpuprof: " << loss << '\n';
}

}  // namespace

std::string WhyNoTrace(int wait_status) {
  const Status driver = Driver::Load().status();
  if (!driver.ok()) {
    return "The program made no CUDA call that reached a driver, so there is no trace. " +
           driver.ToString();
  }
  if (WIFSIGNALED(wait_status))
    return "The program was killed before it had recorded anything, so there is no trace.";
  return "The program made no CUDA call that used a GPU, so there is no trace. If it starts its "
         "work with a cleared environment, pass CUDA_INJECTION64_PATH and the GPUPROF_ variables "
         "on.";
}

void PrintTraces(const std::vector<std::string>& paths, std::optional<std::size_t> summary_width,
                 std::ostream& out) {
  std::vector<std::string> written;
  std::vector<std::string> unwritten;
  for (const std::string& path : paths) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    (error || size == 0 ? unwritten : written).push_back(path);
  }
  if (summary_width && written.size() == 1) {
    const Result<Trace> trace = LoadWritten(written);
    PrintSummary(trace, *summary_width, out);
    PrintTrace(written[0], trace, false, out);
  } else {
    if (summary_width && !written.empty()) PrintSummary(LoadWritten(written), *summary_width, out);
    for (const std::string& path : written) {
      const Result<Trace> trace = LoadWritten({path});
      if (written.size() > 1 && OnlyLoadedDriver(trace)) {
        out << "gpuprof: wrote " << Printable(path) << ", whose process only loaded the driver.\n";
      } else {
        PrintTrace(path, trace, !summary_width, out);
      }
    }
  }
  for (const std::string& path : unwritten) {
    out << "gpuprof: A process's trace is lost: nothing was written to " << Quoted(path)
        << ", or it was removed." << LackOfRoom(path) << '\n';
  }
}

}  // namespace gpuprof::impl
