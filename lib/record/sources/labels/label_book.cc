#include "lib/record/sources/labels/label_book.h"

#include <algorithm>
#include <utility>

#include "lib/record/host/clock.h"

namespace gpuprof::impl {
namespace {
constexpr std::size_t kMaxLabelBytes = 1024;
// With more changes than these and the standing labels, it is shorter to repeat the labels.
constexpr std::size_t kLeastMissed = 64;
constexpr std::size_t kMaxNews = 4 * LabelBook::kMaxLabels;
}  // namespace

void LabelBook::Remember(const Label& label, std::int64_t ended_steady_ns) {
  if (!recording_) return;
  ended_.push_back({label, ended_steady_ns});
  if (ended_.size() <= kMaxLabels) return;
  forgotten_until_steady_ns_ = ended_.front().ended_steady_ns;
  ended_.pop_front();
}

void LabelBook::Keep(Label label) {
  if (standing_.size() >= kMaxLabels) {
    dropped_begin_ = std::min(dropped_begin_, label.address);
    dropped_end_ = std::max(dropped_end_, label.end());
    return;
  }
  longest_ = std::max(longest_, label.bytes);
  standing_.emplace(label.address, std::move(label));
}

// A label that a newer name covers in part stays whole, and the reader lets the newest win. A
// removal is not kept, so it must cut the label down, or that would come back in the next window.
void LabelBook::EndLabelsUnder(const Label& newer) {
  const bool cuts = newer.text.empty();
  const std::uint64_t reach = cuts ? std::min(longest_, newer.address) : 0;
  std::vector<Label> rests;
  for (auto entry = standing_.lower_bound(newer.address - reach);
       entry != standing_.end() && entry->first < newer.end();) {
    const Label& old = entry->second;
    const bool ends = cuts ? old.end() > newer.address : old.end() <= newer.end();
    if (!ends || old.steady_ns > newer.steady_ns) {
      ++entry;
      continue;
    }
    if (old.address < newer.address)
      rests.push_back({old.address, newer.address - old.address, old.text, old.steady_ns});
    if (old.end() > newer.end())
      rests.push_back({newer.end(), old.end() - newer.end(), old.text, old.steady_ns});
    Remember(old, newer.steady_ns);
    if (cuts) Remember(newer, newer.steady_ns);
    entry = standing_.erase(entry);
  }
  for (Label& rest : rests) Keep(std::move(rest));
}

void LabelBook::Name(std::uint64_t address, std::uint64_t bytes, std::string_view text) {
  Label label{address, std::min(bytes, UINT64_MAX - address),
              std::string(text.substr(0, kMaxLabelBytes))};
  const MutexLock lock(mutex_);
  label.steady_ns = ClockNs(CLOCK_MONOTONIC);
  EndLabelsUnder(label);
  if (label.address <= dropped_begin_ && dropped_end_ <= label.end()) {
    dropped_begin_ = UINT64_MAX;
    dropped_end_ = 0;
  }
  if (recording_ && news_.labels.size() < kMaxNews) {
    news_.labels.push_back(label);
  } else if (recording_) {
    news_.some_left_out = true;
  } else if (missed_ && missed_->size() < standing_.size() + kLeastMissed) {
    missed_->push_back(label);
  } else {
    missed_.reset();
  }
  if (!text.empty()) Keep(std::move(label));
}

void LabelBook::NoteAllocation(std::uint64_t address, std::uint64_t bytes, std::int64_t steady_ns) {
  const MutexLock lock(mutex_);
  EndLabelsUnder({address, std::min(bytes, UINT64_MAX - address), "", steady_ns});
}

void LabelBook::SetRecording(bool on) {
  const MutexLock lock(mutex_);
  const bool was_on = std::exchange(recording_, on);
  if (on) return;
  missed_.reset();
  if (was_on && !news_.some_left_out) missed_ = std::move(news_.labels);
  news_ = {};
  ended_.clear();
}

bool LabelBook::CatchUp() {
  const MutexLock lock(mutex_);
  const std::optional<std::vector<Label>> missed = std::exchange(missed_, std::nullopt);
  if (missed) news_.labels.insert(news_.labels.begin(), missed->begin(), missed->end());
  return missed.has_value();
}

void LabelBook::RepeatSince(std::int64_t steady_ns) {
  const MutexLock lock(mutex_);
  for (const auto& [address, label] : standing_) news_.labels.push_back(label);
  for (const EndedLabel& ended : ended_) {
    if (ended.ended_steady_ns >= steady_ns) news_.labels.push_back(ended.label);
  }
  news_.some_left_out |= forgotten_until_steady_ns_ >= steady_ns;
}

LabelBook::News LabelBook::TakeNews() {
  const MutexLock lock(mutex_);
  return std::exchange(news_, {});
}

bool LabelBook::Incomplete() const {
  const MutexLock lock(mutex_);
  return dropped_begin_ < dropped_end_;
}

}  // namespace gpuprof::impl
