#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <iostream>

#include "absl/strings/str_split.h"
#include "lib/base/environment.h"
#include "lib/base/text.h"
#include "lib/record/cupti/driver.h"
#include "lib/record/host/process.h"
#include "lib/record/session/config.h"
#include "lib/record/sink/trace_file.h"
#include "tools/child.h"
#include "tools/common.h"

namespace gpuprof::impl {
namespace {

namespace fs = std::filesystem;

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

Result<std::string> FindLibrary() {
  std::error_code error;
  const fs::path path = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path() /
                        "lib/gpuprof/libgpuprof.so";
  if (fs::exists(path, error)) return path.string();
  return Status(StatusCode::kFileError, "The recorder is not at " + Quoted(path.string()) + ".",
                "Keep bin/ and lib/ together, as they were installed.");
}

class RunCommand final : public Command {
 public:
  void Define(Flags& flags) override {
    for (std::size_t i = 0; i < values_.size(); ++i)
      flags.Text(kSettings[i].flag, kSettings[i].value_name, values_[i], kSettings[i].help);
    flags.Switch("--overwrite", overwrite_, "Replace the output if it exists");
    flags.Switch("-q,--quiet", quiet_, "Write the trace, but print no summary");
    flags.Rest(program_);
    flags.Footer(
        "Give the program last: gpuprof run [OPTIONS] -- PROGRAM [ARGUMENTS]\nIts standard output, "
        "exit status and signals are left alone. Each process that uses CUDA writes its\nown "
        "trace, and the summary goes to standard error.");
  }

  int Run() override {
    if (Status ready = Prepare(); !ready.ok()) return Fail(ready);
    std::error_code error;
    std::string log_path = fs::temp_directory_path(error) / "gpuprof-run-XXXXXX";
    const int fd = mkostemp(log_path.data(), O_CLOEXEC);
    if (fd < 0) return Fail(FileError("write", log_path, errno));
    const File log(fd, log_path);
    setenv(kRunLogVariable, log_path.c_str(), 1);
    const Result<int> ended = RunChild(program_);
    unlink(log_path.c_str());
    if (!ended.ok()) {
      Fail(ended.status());
      return Contains(program_[0], "/") && fs::exists(program_[0], error) ? 126
                                                                          : 127;  // as shells do
    }
    Summarize(absl::StrSplit(*log.ReadAll(SIZE_MAX - 1), '\0', absl::SkipEmpty()));
    return EndLike(*ended);
  }

 private:
  Status Prepare() {
    if (program_.empty())
      return {StatusCode::kInvalidArgument, "No program was named.",
              "Use `gpuprof run -- PROGRAM`."};
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (!values_[i].empty()) setenv(kSettings[i].variable, values_[i].c_str(), 1);
    }
    const Result<Config> config = ReadConfig({});
    disabled_ = config.status().code() == StatusCode::kDisabled;
    if (!config.ok()) return disabled_ ? Status() : config.status();
    const Result<std::string> library = FindLibrary();
    if (!library.ok()) return library.status();
    if (const std::string other = Env(kCudaInjectionVariable); !other.empty()) {
      return {StatusCode::kBusy,
              "Another profiler holds CUPTI: CUDA is already told to load " + Quoted(other) + ".",
              "Run without it, or unset CUDA_INJECTION64_PATH."};
    }
    setenv(kCudaInjectionVariable, library->c_str(), 1);
    setenv(kNvtxInjectionVariable, library->c_str(), 1);
    return PrepareOutput(*config);
  }

  // Finds what is wrong with the output before a long run does.
  [[nodiscard]] Status PrepareOutput(const Config& config) const {
    std::error_code error;
    // The program may change its folder.
    std::string folder = fs::current_path(error);
    for (std::size_t at = 0; (at = folder.find('%', at)) != std::string::npos; at += 2)
      folder.insert(at, "%");
    const std::string pattern = fs::path(folder) / config.output;
    setenv("GPUPROF_OUTPUT", pattern.c_str(), 1);
    const Result<std::string> path = ExpandOutputPath(pattern, DescribeProcess());
    if (!path.ok()) return path.status();
    const std::string parent = fs::path(*path).parent_path();
    if (pattern.back() == '/' && !Contains(pattern, "%p")) fs::create_directories(parent, error);
    if (!Contains(pattern, "%p") && access(parent.c_str(), W_OK) != 0)
      return FileError("write in", parent, errno);
    if (!fs::exists(*path, error)) return {};
    if (!fs::is_regular_file(*path, error))
      return {StatusCode::kFileError,
              "Cannot write " + Quoted(*path) + ": it is not a regular file.", "Name a file."};
    if (!overwrite_ && !config.overwrite)
      return {StatusCode::kFailedPrecondition, Quoted(*path) + " exists already.",
              "Choose another name, or add --overwrite."};
    return unlink(path->c_str()) == 0 ? Status() : FileError("replace", *path, errno);
  }

  void Summarize(const std::vector<std::string>& paths) const {
    if (disabled_) return;
    if (paths.empty()) {
      const Status driver = Driver::Load().status();
      std::cerr
          << "gpuprof: "
          << (driver.ok()
                  ? "The program made no CUDA call, so there is no trace. If it starts its work "
                    "with a cleared environment, pass CUDA_INJECTION64_PATH and the GPUPROF_ "
                    "variables on."
                  : "The program made no CUDA call that reached a driver, so there is no trace. " +
                        driver.ToString())
          << '\n';
      return;
    }
    if (!quiet_) {
      const Result<Trace> trace = InputFlags{paths, ""}.Load();
      std::cerr << '\n'
                << (trace.ok() ? Render(Summary(*trace), {Format::kColumn, TimeUnit::kNanoseconds,
                                                          TerminalWidth(STDERR_FILENO)})
                               : trace.status().ToString() + "\n")
                << '\n';
    }
    for (const std::string& path : paths) std::cerr << "gpuprof: wrote " << Printable(path) << '\n';
  }

  std::array<std::string, std::size(kSettings)> values_;
  bool overwrite_ = false;
  bool quiet_ = false;
  bool disabled_ = false;
  std::vector<std::string> program_;
};

}  // namespace

std::unique_ptr<Command> MakeRun() { return std::make_unique<RunCommand>(); }

}  // namespace gpuprof::impl
