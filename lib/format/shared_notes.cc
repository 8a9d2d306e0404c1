#include "lib/format/shared_notes.h"

#include <algorithm>
#include <tuple>

namespace gpuprof::impl {
namespace {

bool SameGap(const Gap& a, const Gap& b) {
  return std::tie(a.sources, a.state, a.effect, a.records, a.cause, a.remedy) ==
         std::tie(b.sources, b.state, b.effect, b.records, b.cause, b.remedy);
}

bool HasNotes(const WindowInfo& window, const WindowNotes& notes) {
  return window.muted_calls == notes.muted_calls && window.kernel_filter == notes.kernel_filter &&
         std::equal(window.gaps.begin(), window.gaps.end(), notes.gaps.begin(), notes.gaps.end(),
                    SameGap);
}

WindowNotes NotesOf(const WindowInfo& window) {
  return {window.gaps, window.muted_calls, window.kernel_filter};
}

std::size_t BytesOfNotes(const WindowInfo& window) {
  std::size_t bytes = window.kernel_filter.size();
  for (const Gap& gap : window.gaps) bytes += gap.cause.size() + gap.remedy.size();
  for (const std::string& call : window.muted_calls) bytes += call.size();
  return bytes;
}

}  // namespace

void NotesWriter::Shorten(WindowInfo& window) const {
  for (const auto& [sequence, notes] : latest_first_) {
    if (!HasNotes(window, notes)) continue;
    window.notes_from = sequence;
    window.gaps.clear();
    window.muted_calls.clear();
    window.kernel_filter.clear();
    return;
  }
}

void NotesWriter::Written(std::uint64_t sequence, const WindowInfo& window) {
  // An open window and a closed one differ, and each may come in a few ways.
  constexpr std::size_t kRemembered = 8;
  if (window.notes_from != 0) return;
  latest_first_.emplace_front(sequence, NotesOf(window));
  if (latest_first_.size() > kRemembered) latest_first_.pop_back();
}

std::size_t NotesReader::Restore(PacketId id, WindowInfo& window) {
  const std::uint64_t from = std::exchange(window.notes_from, 0);
  if (from == 0) {
    notes_[{id.stream, id.sequence}] = NotesOf(window);
    return 0;
  }
  if (const auto found = notes_.find({id.stream, from}); found != notes_.end()) {
    window.gaps = found->second.gaps;
    window.muted_calls = found->second.muted_calls;
    window.kernel_filter = found->second.kernel_filter;
  } else {
    window.Add({window.sources, CoverageState::kPartial,
                "The part of the file that says what this window lacks is missing.",
                "Copy the file again from where it was recorded.", 0, Gap::Effect::kUnsure});
  }
  return BytesOfNotes(window);
}

}  // namespace gpuprof::impl
