#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <optional>

#include "lib/base/guard.h"
#include "lib/launch/child.h"
#include "lib/launch/environment.h"
#include "lib/launch/outcome.h"
#include "lib/launch/outputs.h"
#include "lib/record/session/config.h"
#include "tools/common.h"

namespace gpuprof::impl {
namespace {

// Each sets a variable for the program.
struct Setting {
  const char* flag;
  const char* value_name;
  const char* variable;
  const char* help;
};

constexpr Setting kSettings[] = {
    {"-o,--output", "FILE", "GPUPROF_OUTPUT",
     "The trace file or folder; %p, %h and %r stand for process, host and rank. By default "
     "HOST-PID.gpuprof"},
    {"--capture", "TRIGGER", "GPUPROF_CAPTURE",
     "Record only within cudaProfilerStart and Stop (cuda-profiler-api), or within a range "
     "(range:NAME)"},
    {"--skip", "N", "GPUPROF_SKIP", "Ignore the first N triggers"},
    {"--count", "N", "GPUPROF_COUNT", "Then capture at most N"},
    {"--delay", "TIME", "GPUPROF_DELAY", "Begin this long after CUDA starts, such as 30s"},
    {"--duration", "TIME", "GPUPROF_DURATION",
     "End this long after beginning; the program goes on"},
    {"--kernel", "GLOB", "GPUPROF_KERNEL", "Of the kernels, keep only those that match"},
    {"--keep-last", "TIME", "GPUPROF_KEEP_LAST",
     "Keep only the end of the run, and write it at exit"},
    {"--um", "0|1", "GPUPROF_UM", "Record Unified Memory; 1 by default"},
    {"--api", "MODE", "GPUPROF_API", "Which API calls to record: off, default or all"},
};

class RunCommand final : public Command {
 public:
  void Define(Flags& flags) override {
    for (std::size_t i = 0; i < values_.size(); ++i)
      flags.Text(kSettings[i].flag, kSettings[i].value_name, values_[i], kSettings[i].help);
    flags.Switch("--overwrite", overwrite_,
                 "Replace the output if it exists, once there is a new trace");
    flags.Switch("--detach", detach_,
                 "Let go of CUPTI at the end of the last window, so that the rest runs at full "
                 "speed; this waits for running kernels");
    flags.Switch("-q,--quiet", quiet_, "Print no summary, only the traces' names and any loss");
    flags.Rest(program_);
    flags.Footer(
        "Give the program last: gpuprof run [OPTIONS] -- PROGRAM [ARGUMENTS]\nIts standard output, "
        "exit status and signals are left alone. Each process that uses CUDA writes its\nown "
        "trace, and the summary goes to standard error.");
  }

  int Run() override {
    if (program_.empty()) {
      return Fail(
          {StatusCode::kInvalidArgument, "No program was named.", "Use `gpuprof run -- PROGRAM`."});
    }
    ReserveStandardDescriptors();
    SetVariables();
    const Result<Config> config = ReadConfig({});
    const bool disabled = config.status().code() == StatusCode::kDisabled;
    if (!disabled) {
      const Status ready = config.ok() ? Prepare(*config) : config.status();
      if (!ready.ok()) return Fail(ready);
    }
    const ChildEnd end = RunChild(program_);
    // Whatever goes wrong from here on, the status is the program's.
    Guarded([&] { Finish(end, disabled); }, [](const Status& failure) { Fail(failure); });
    return EndLike(end.wait_status);
  }

 private:
  void SetVariables() const {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (!values_[i].empty()) setenv(kSettings[i].variable, values_[i].c_str(), 1);
    }
    if (detach_) setenv("GPUPROF_DETACH", "1", 1);
  }

  Status Prepare(const Config& config) {
    if (Status injected = InjectRecorder(); !injected.ok()) return injected;
    if (Status opened = log_.Open(); !opened.ok()) return opened;
    return outputs_.Prepare(config.output, overwrite_ || config.overwrite);
  }

  void Finish(const ChildEnd& end, bool disabled) const {
    const bool recorded = end.start.ok() && !disabled;
    const std::vector<std::string> logged = recorded ? log_.Paths() : std::vector<std::string>();
    const RunOutputs::Settled settled = outputs_.Settle(logged);
    EndLikeOnSignal(end.wait_status);

    if (!end.start.ok()) Fail(end.start);
    if (recorded && logged.empty()) std::cerr << "gpuprof: " << WhyNoTrace(end.wait_status) << '\n';
    std::optional<std::size_t> summary_width;
    if (!quiet_) summary_width = TerminalWidth(STDERR_FILENO);
    PrintTraces(settled.paths, summary_width, std::cerr);
    for (const std::string& note : settled.notes) std::cerr << "gpuprof: " << note << '\n';
  }

  std::array<std::string, std::size(kSettings)> values_;
  bool overwrite_ = false;
  bool quiet_ = false;
  bool detach_ = false;
  std::vector<std::string> program_;
  RunLog log_;
  RunOutputs outputs_;
};

}  // namespace

std::unique_ptr<Command> MakeRun() { return std::make_unique<RunCommand>(); }

}  // namespace gpuprof::impl
