#include <filesystem>
#include <iostream>
#include <optional>
#include <string>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/launch/outcome.h"
#include "lib/remote/live_target.h"
#include "tools/common.h"

namespace gpuprof::impl {
namespace {

class SnapshotCommand final : public Command {
 public:
  void Define(Flags& flags) override {
    flags.Text("PID", "", pid_, "The process, or one that started it, such as `gpuprof run`");
    flags.Text("-o,--output", "FILE", output_,
               "The trace file or a folder; by default snapshot-PID-N.gpuprof");
    flags.Switch("--overwrite", overwrite_, "Replace the output if it exists");
    flags.Footer(
        "The process must be yours, and must have opted in: with `gpuprof run --keep-last 10s "
        "--live`, or\nwith SetKeepLast and SetLive. It goes on running and recording.");
  }

  int Run() override {
    const Status status = Take();
    return status.ok() ? kSuccess : Fail(status);
  }

 private:
  [[nodiscard]] Result<std::string> OutputPath(pid_t pid) const {
    namespace fs = std::filesystem;
    if (output_ == "-") {
      return Status(StatusCode::kInvalidArgument, "A snapshot cannot go to standard output.",
                    "Name a file or a folder.");
    }
    std::error_code error;
    if (!output_.empty() && output_.back() != '/' && !fs::is_directory(output_, error)) {
      if (overwrite_ || !fs::exists(output_, error)) return output_;
      return Status(StatusCode::kFailedPrecondition, Quoted(output_) + " exists already.",
                    "Choose another name, or add --overwrite.");
    }
    if (!output_.empty()) fs::create_directories(output_, error);
    for (int number = 1;; ++number) {
      const fs::path path =
          fs::path(output_) / absl::StrCat("snapshot-", pid, "-", number, ".gpuprof");
      if (!fs::exists(path, error)) return path.string();
    }
  }

  [[nodiscard]] Status Take() const {
    const Result<LiveTarget> target = LiveTarget::Find(pid_);
    if (!target.ok()) return target.status();
    const Result<std::string> path = OutputPath(target->named.pid);
    if (!path.ok()) return path.status();
    const Result<Trace> trace = target->Fetch({});
    if (!trace.ok()) return trace.status();
    if (Status saved = trace->Save(*path); !saved.ok()) return saved;
    std::cerr << "gpuprof: took a snapshot of " << target->Label() << '\n';
    PrintTraces({*path}, std::nullopt, std::cerr);
    std::cout << Printable(*path) << '\n';
    return {};
  }

  std::string pid_;
  std::string output_;
  bool overwrite_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeSnapshot() { return std::make_unique<SnapshotCommand>(); }

}  // namespace gpuprof::impl
