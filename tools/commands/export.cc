#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>

#include "absl/strings/ascii.h"
#include "lib/analyze/assessment.h"
#include "lib/base/text.h"
#include "lib/convert/exporters.h"
#include "tools/common.h"
#include "tools/output_path.h"

namespace gpuprof::impl {
namespace {

constexpr int kArchiveLevel = 12;
constexpr std::pair<const char*, Exporter*> kExporters[] = {
    {".pftrace", ExportPerfetto}, {".json", ExportChromeJson}, {".sqlite", ExportNsys}};

// An interrupted export leaves nothing behind either.
void RemoveOnSignal(const std::string& path) {
  static std::string doomed;
  doomed = path;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(number, [](int caught) {
      unlink(doomed.c_str());  // NOLINT(bugprone-signal-handler): c_str only reads a pointer
      std::signal(caught, SIG_DFL);
      std::raise(caught);
    });
    if (before == SIG_IGN) std::signal(number, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);
}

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
        "an nsys export");
  }

  int Run() override {
    const Status status = Write();
    return status.ok() ? kSuccess : Fail(status);
  }

 private:
  Status Write() {
    const std::string extension =
        absl::AsciiStrToLower(std::filesystem::path(path_).extension().string());
    const auto* exporter = std::find_if(std::begin(kExporters), std::end(kExporters),
                                        [&](const auto& e) { return extension == e.first; });
    const bool native = extension == ".gpuprof";
    if (!native && exporter == std::end(kExporters)) {
      return {StatusCode::kInvalidArgument,
              path_.empty() ? "No output was named."
                            : "The extension of " + Quoted(path_) + " names no format.",
              "Give -o a .pftrace, .json, .sqlite or .gpuprof file."};
    }
    if (Status distinct = CheckNotAnInput(path_, input_.paths); !distinct.ok()) return distinct;
    if (Status spared = CheckNotATrace(path_, "Choose another name, or give --overwrite.");
        !spared.ok() && !overwrite_)
      return spared;
    if (native) input_.import_level = kArchiveLevel;
    const Result<Filter> filter = filter_.Parse();
    const Result<Trace> trace = filter.ok() ? input_.Load() : filter.status();
    const Result<Selection> selection =
        trace.ok() ? Selection::Make(*trace, *filter) : trace.status();
    if (!selection.ok()) return selection.status();
    if (native && selection->filtered())
      return {StatusCode::kInvalidArgument,
              "A .gpuprof export keeps every record, so it takes no filter.",
              "Filter it when you read it."};
    const Assessment coverage = Assess(selection->model(), kGpuWork);
    for (const std::string& note : coverage.notes) std::cerr << "gpuprof: " << note << '\n';
    if (native) return trace->Save(path_);

    AtomicFile file(path_);
    if (!file.status().ok()) return file.status();
    RemoveOnSignal(file.temporary_path());
    const Status exported = exporter->second(*selection, file);
    return exported.ok() ? file.Commit() : exported;
  }

  InputFlags input_;
  FilterFlags filter_;
  std::string path_;
  bool overwrite_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeExport() { return std::make_unique<Export>(); }

}  // namespace gpuprof::impl
