#include "lib/convert/export.h"

#include <iostream>

#include "lib/analyze/assessment.h"
#include "lib/analyze/slices.h"
#include "lib/convert/user_files.h"
#include "tools/common.h"
#include "tools/early_exit.h"

namespace gpuprof::impl {
namespace {

// zstd's, for a conversion that is kept.
constexpr int kArchiveLevel = 12;

class Export final : public Command {
 public:
  void Define(Flags& flags) override {
    input_.Define(flags);
    flags.Text("-o,--output", "FILE", path_, "The file to write. Its extension picks the format");
    flags.Switch("--overwrite", overwrite_, "Replace the file even if it holds a gpuprof trace");
    filter_.Define(flags);
    flags.Footer(
        "Formats:\n  .pftrace  Perfetto's own, for ui.perfetto.dev\n  .json     Chrome's trace "
        "events\n  .sqlite   nsys's schema\n  .gpuprof  gpuprof's own: merges traces, or converts "
        "another tool's trace");
  }

  int Run() override {
    const Status status = Write();
    return status.ok() ? kSuccess : Fail(status);
  }

 private:
  Status Write() {
    const Result<ExportFormat> format = ExportFormatOf(path_);
    if (!format.ok()) return format.status();
    if (Status distinct = CheckNotAnInput(path_, input_.paths); !distinct.ok()) return distinct;
    if (!overwrite_) {
      Status spared = CheckNotATrace(path_, "Choose another name, or give --overwrite.");
      if (!spared.ok()) return spared;
    }
    const Result<Filter> filter = filter_.Parse();
    if (!filter.ok()) return filter.status();
    const Result<UnreadTrace> unread =
        *format == ExportFormat::kNative ? input_.Open(kArchiveLevel) : input_.Open();
    if (!unread.ok()) return unread.status();
    // The level of allocated memory at a time rests on all that came before.
    TimeNeeds needs;
    needs.all_memory = true;
    const Result<Trace> trace = ReadFor(*unread, *filter, needs);
    if (!trace.ok()) return trace.status();
    const Assessment coverage = Assess(*ModelOf(*trace), kGpuWork);
    for (const std::string& note : coverage.notes) std::cerr << "gpuprof: " << note << '\n';
    return ExportTrace(*trace, *filter, path_, RemoveOnEarlyExit);
  }

  InputFlags input_;
  FilterFlags filter_;
  std::string path_;
  bool overwrite_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeExport() { return std::make_unique<Export>(); }

}  // namespace gpuprof::impl
