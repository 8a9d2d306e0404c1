#include "lib/analyze/extent_notes.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

bool HasRemark(const WindowInfo& window, std::string_view beginning) {
  return std::any_of(window.gaps.begin(), window.gaps.end(),
                     [&](const Gap& gap) { return StartsWith(gap.cause, beginning); });
}

}  // namespace

bool HasLetRecordsGo(const WindowInfo& window) {
  // Format 1.0 says so only in words.
  return window.retained_from_ns != 0 ||
         HasRemark(window, "This flight recorder has let its older records go");
}

std::vector<std::string> NotesOnDroppedPast(const Model& model) {
  bool let_go = false;
  std::uint64_t rotated_windows = 0;
  for (const Process& process : model.processes) {
    for (const WindowInfo& window : process.windows) {
      let_go |= HasLetRecordsGo(window);
      if (HasRemark(window, "The output rotates")) ++rotated_windows;
    }
  }
  std::vector<std::string> notes;
  if (let_go) {
    notes.emplace_back(
        "This holds only for the time that the flight recorder kept. What ran before it is not "
        "counted, even in a range that was still open.");
  }
  if (rotated_windows > 0) {
    notes.push_back(absl::StrCat("This holds only for the ", Counted(rotated_windows, "window"),
                                 " in these files. The output rotates, and older ones may have "
                                 "been deleted."));
  }
  return notes;
}

std::string NoteOnSeparateSnapshots(const Model& model) {
  for (const Process& process : model.processes) {
    std::int64_t reach = process.windows.front().end_ns;
    for (const WindowInfo& window : process.windows) {
      if (window.begin_ns > reach && HasLetRecordsGo(window)) {
        return "Nothing is known of the time between the snapshots, which counts neither as work "
               "nor as idle.";
      }
      reach = std::max(reach, window.end_ns);
    }
  }
  return "";
}

bool LiesBetweenWindows(const Model& model, std::int64_t from_ns, std::int64_t to_ns) {
  bool after_one = false;
  bool before_one = false;
  for (const Process& process : model.processes) {
    for (const WindowInfo& window : process.windows) {
      const bool is_over = window.closed && window.end_ns < from_ns;
      const bool is_to_come = window.begin_ns > to_ns;
      // The records of a window that keeps all need not lie between its edges.
      if (window.keep_all || (!is_over && !is_to_come)) return false;
      after_one |= is_over;
      before_one |= is_to_come;
    }
  }
  return after_one && before_one;
}

}  // namespace gpuprof::impl
