#include "lib/expect/baseline.h"

#include <fcntl.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/base/environment.h"
#include "lib/base/file.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/expect/baseline_text.h"
#include "lib/expect/judge.h"

namespace gpuprof {
namespace impl {
namespace {

constexpr char kHowToUpdate[] = "run again with GPUPROF_UPDATE_BASELINE=1, and commit the file.";

Result<bool> UpdateIsAskedFor() {
  const std::string text = Env(kUpdateBaselineVariable);
  const std::optional<bool> asked = text.empty() ? false : ParseSwitch(text);
  if (asked) return *asked;
  return Status(StatusCode::kInvalidArgument,
                absl::StrCat(kUpdateBaselineVariable, " cannot be ", Quoted(text), "."),
                "Give 0 or 1.");
}

// Nothing if there is no such file.
Result<std::optional<std::string>> ReadBaselineFile(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) return std::optional<std::string>();
  const Result<std::shared_ptr<File>> file = File::Open(path, O_RDONLY);
  if (!file.ok()) return file.status();
  Result<std::string> text = (*file)->ReadAll(kMaxBaselineBytes);
  if (!text.ok()) return text.status();
  if (text->size() <= kMaxBaselineBytes) return std::optional(*std::move(text));
  return Status(StatusCode::kInvalidArgument, Quoted(path) + " is too large to be a baseline.",
                "Check the path.");
}

class BaselineJudge {
 public:
  explicit BaselineJudge(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] Verdict Run(const Trace& trace, const Filter& filter, bool update) {
    const Result<bool> asked = UpdateIsAskedFor();
    if (!asked.ok()) return Mistake(asked.status());
    const Result<std::optional<std::string>> old_text = ReadBaselineFile(path_);
    if (!old_text.ok()) return Mistake(old_text.status());
    update = update || *asked;
    if (!update && !*old_text) {
      return Mistake({StatusCode::kFileError, "There is no such file.",
                      absl::StrCat("To write it from this trace, ", kHowToUpdate)});
    }
    const Result<WorkTally> now = Tally(trace, filter);
    if (now.status().code() == StatusCode::kInvalidArgument) return Mistake(now.status());
    if (!now.ok()) {
      return Say(Truth::kUnknown, "INCONCLUSIVE",
                 NoteLine(now.status().ToString()) +
                     (update ? NoteLine("So the baseline was not written.") : ""));
    }
    const std::string text = old_text->value_or("");
    return update ? Rewrite(text, *now) : CompareWith(text, *now);
  }

 private:
  [[nodiscard]] Verdict Mistake(const Status& mistake) const {
    return Say(Truth::kUnknown, "ERROR", Wrap(mistake.ToString(), 100, "  ", "  "), mistake);
  }

  Result<WorkTally> Tally(const Trace& trace, const Filter& filter) {
    const Result<Selection> selection = Selection::Make(trace, filter);
    if (!selection.ok()) return selection.status();
    for (const std::string& note : selection->VerdictNotes()) cautions_ += NoteLine(note);
    if (const std::string note = selection->UnmatchedKernelNote(); !note.empty())
      cautions_ += NoteLine(note);
    return TallyWork(*selection);
  }

  [[nodiscard]] Verdict CompareWith(const std::string& text, const WorkTally& now) const {
    const Result<WorkTally> before = ParseBaseline(text, path_);
    if (!before.ok()) {
      return Mistake({StatusCode::kInvalidArgument, before.status().cause(),
                      absl::StrCat("To write it anew, ", kHowToUpdate)});
    }
    const std::string changes = BaselineChanges(*before, now);
    if (changes.empty()) return Say(Truth::kTrue, "PASSED", "");
    return Say(Truth::kFalse, "FAILED",
               changes + NoteLine(absl::StrCat("If that is intended, ", kHowToUpdate)));
  }

  [[nodiscard]] Verdict Rewrite(const std::string& old_text, const WorkTally& now) const {
    if (!old_text.empty() && !LooksLikeBaseline(old_text)) {
      return Mistake({StatusCode::kInvalidArgument, "The file is no baseline, and would be lost.",
                      "Choose another name, or remove it."});
    }
    const Result<WorkTally> before = ParseBaseline(old_text, path_);
    const std::string changes = before.ok() ? BaselineChanges(*before, now) : "";
    // Left as it is, with any comments that people have added.
    if (before.ok() && changes.empty()) return Say(Truth::kTrue, "PASSED", "");
    if (const Status written = Write(BaselineText(now)); !written.ok()) return Mistake(written);
    return Say(Truth::kTrue, "PASSED", changes + NoteLine("The file was written from this trace."));
  }

  [[nodiscard]] Status Write(const std::string& text) const {
    if (text.size() > kMaxBaselineBytes) {
      return {StatusCode::kInvalidArgument, "The baseline would be too large to read back.",
              "Narrow it with a filter."};
    }
    std::error_code ignored;  // the write reports it
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
    AtomicFile file(path_, AtomicFile::Readers::kAsUsual);
    file.Write(text);
    return file.Commit();
  }

  [[nodiscard]] Verdict Say(Truth truth, const char* word, const std::string& detail,
                            const Status& mistake = {}) const {
    return internal::Access::Make<Verdict>(
        truth, absl::StrCat(word, ": baseline ", Printable(path_), "\n", cautions_, detail),
        mistake);
  }

  std::string path_;
  std::string cautions_;
};

std::string NamedBaselinePath(const char* source_file, const std::string& name) {
  std::filesystem::path folder = Env(kBaselineFolderVariable);
  if (folder.empty()) folder = std::filesystem::path(source_file).parent_path();
  return folder / (name + ".baseline");
}

Verdict UndecidedBaseline(const Status& failure) {
  return internal::Access::Make<Verdict>(Truth::kUnknown, failure.cause(), Status());
}

}  // namespace

Verdict JudgeBaseline(const Trace& trace, const std::string& path, const Filter& filter,
                      bool update) {
  return Guarded([&] { return BaselineJudge(path).Run(trace, filter, update); }, UndecidedBaseline);
}

}  // namespace impl

Verdict CheckBaseline(const Trace& trace, const std::string& path, const Filter& filter) {
  return impl::JudgeBaseline(trace, path, filter, false);
}

Verdict internal::CheckNamedBaseline(const char* source_file, const Trace& trace,
                                     const std::string& name, const Filter& filter) {
  return impl::Guarded(
      [&] { return CheckBaseline(trace, impl::NamedBaselinePath(source_file, name), filter); },
      impl::UndecidedBaseline);
}

}  // namespace gpuprof
