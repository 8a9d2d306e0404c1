// The labels given with NameMemory. They outlive Sessions, so each window is told of them all.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/mutex.h"

namespace gpuprof::impl {

struct Label {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::string text;  // empty for the removal of a label
  std::int64_t steady_ns = 0;

  [[nodiscard]] std::uint64_t end() const { return address + bytes; }
};

// Thread-safe.
class LabelBook {
 public:
  static constexpr std::size_t kMaxLabels = 1 << 16;

  struct News {
    std::vector<Label> labels;
    bool some_left_out = false;
  };

  void Name(std::uint64_t address, std::uint64_t bytes, std::string_view text);
  // Ends the labels that were given to these bytes before they were allocated anew.
  void NoteAllocation(std::uint64_t address, std::uint64_t bytes, std::int64_t steady_ns);

  // While on, changes are kept for TakeNews.
  void SetRecording(bool on);
  // Has TakeNews give only what has changed since recording was last on. False if that was too much
  // to keep.
  bool CatchUp();
  // Has TakeNews repeat every label that stands, or that stood at some time since `steady_ns`.
  void RepeatSince(std::int64_t steady_ns);
  News TakeNews();
  // Whether a label is missing from the book itself, because there were too many.
  [[nodiscard]] bool Incomplete() const;

  Mutex& mutex_for_fork() ABSL_LOCK_RETURNED(mutex_) { return mutex_; }

 private:
  struct EndedLabel {
    Label label;
    std::int64_t ended_steady_ns;
  };

  void EndLabelsUnder(const Label& newer) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Keep(Label label) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remember(const Label& label, std::int64_t ended_steady_ns)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  std::multimap<std::uint64_t, Label> standing_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t longest_ ABSL_GUARDED_BY(mutex_) = 0;
  // The addresses that hold every label for which the book had no room.
  std::uint64_t dropped_begin_ ABSL_GUARDED_BY(mutex_) = UINT64_MAX;
  std::uint64_t dropped_end_ ABSL_GUARDED_BY(mutex_) = 0;

  bool recording_ ABSL_GUARDED_BY(mutex_) = false;
  News news_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::vector<Label>> missed_ ABSL_GUARDED_BY(mutex_);  // for CatchUp
  // A flight recorder lets a label's row go, and may still hold the records that it names.
  std::deque<EndedLabel> ended_ ABSL_GUARDED_BY(mutex_);
  std::int64_t forgotten_until_steady_ns_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace gpuprof::impl
