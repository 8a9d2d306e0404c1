#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <optional>

#include "lib/base/guard.h"
#include "lib/launch/child.h"
#include "lib/launch/ending.h"
#include "lib/launch/environment.h"
#include "lib/launch/outcome.h"
#include "lib/launch/outputs.h"
#include "lib/record/live/save_folder.h"
#include "lib/record/session/config.h"
#include "lib/record/session/option_table.h"
#include "tools/common.h"

namespace gpuprof::impl {
namespace {

class RunProgramCommand final : public Command {
 public:
  void Define(Flags& flags) override {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const OptionRow& row = option::kValueFlags[i];
      flags.Text(row.flag, row.value_name, values_[i], row.help);
    }
    flags.Switch(option::kOverwrite.flag, overwrite_, option::kOverwrite.help);
    flags.Switch(option::kLive.flag, live_, option::kLive.help);
    flags.Switch(option::kDetach.flag, detach_, option::kDetach.help);
    flags.OptionalText(option::kGpuMetrics.flag, option::kGpuMetrics.value_name, gpu_metrics_,
                       option::kGpuMetrics.help);
    flags.Switch(option::kHotLines.flag, hot_lines_, option::kHotLines.help);
    flags.Switch(option::kOsrt.flag, osrt_, option::kOsrt.help);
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
      if (!values_[i].empty()) setenv(option::kValueFlags[i].variable, values_[i].c_str(), 1);
    }
    if (osrt_) setenv(option::kOsrt.variable, "1", 1);
    if (live_) setenv(option::kLive.variable, "1", 1);
    if (detach_) setenv(option::kDetach.variable, "1", 1);
    if (gpu_metrics_)
      setenv(option::kGpuMetrics.variable, gpu_metrics_->empty() ? "1" : gpu_metrics_->c_str(), 1);
    if (hot_lines_) setenv(option::kHotLines.variable, "1", 1);
  }

  Status Prepare(const Config& config) {
    if (Status injected = InjectRecorder(); !injected.ok()) return injected;
    Status preloaded = config.settings.choice.os_calls ? PreloadOsCallWrappers() : Status();
    if (!preloaded.ok()) return preloaded;
    if (config.saves.rules.any()) {
      // Absolute, since the program may change its folder before it starts CUDA.
      const Result<std::string> folder = PrepareSaveFolder(config.saves.folder);
      if (!folder.ok()) return folder.status();
      setenv(option::kSaveDir.variable, folder->c_str(), 1);
    }
    if (Status opened = log_.Open(); !opened.ok()) return opened;
    return outputs_.Prepare(config.output, overwrite_ || config.overwrite);
  }

  void Finish(const ChildEnd& end, bool disabled) const {
    const bool recorded = end.start.ok() && !disabled;
    const std::vector<std::string> logged = recorded ? log_.Paths() : std::vector<std::string>();
    FinishKilledTraces(logged, end);
    const RunOutputs::Settled settled = outputs_.Settle(logged);
    EndLikeOnSignal(end.wait_status);

    if (!end.start.ok()) Fail(end.start);
    if (recorded && logged.empty()) std::cerr << "gpuprof: " << WhyNoTrace(end.wait_status) << '\n';
    std::optional<std::size_t> summary_width;
    if (!quiet_) summary_width = TerminalWidth(STDERR_FILENO);
    PrintTraces(settled.paths, summary_width, std::cerr);
    for (const std::string& note : settled.notes) std::cerr << "gpuprof: " << note << '\n';
  }

  std::array<std::string, std::size(option::kValueFlags)> values_;
  std::optional<std::string> gpu_metrics_;
  bool overwrite_ = false;
  bool quiet_ = false;
  bool live_ = false;
  bool detach_ = false;
  bool hot_lines_ = false;
  bool osrt_ = false;
  std::vector<std::string> program_;
  RunLog log_;
  RunOutputs outputs_;
};

}  // namespace

std::unique_ptr<Command> MakeRun() { return std::make_unique<RunProgramCommand>(); }

}  // namespace gpuprof::impl
