// Balances cuMemCreate's handles against the mappings that CUPTI reports in their place.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "lib/analyze/call_roles.h"

namespace gpuprof::impl {

// A mapping stands for its handle's memory as long as each handle is mapped once, and released
// along with its mapping. Calls do not say which handle they mean, so this goes by counts. It is
// told of calls and records in order of time.
class MappedHandles {
 public:
  // `call` is an index into the process's calls.
  void OnCall(CallRole role, std::uint32_t call) {
    switch (role) {
      case CallRole::kCreatesHandle:
        CheckHeld();
        unmapped_.push_back(call);
        ++references_;
        break;
      case CallRole::kRetainsHandle:
        ++references_;
        break;
      case CallRole::kReleasesHandle:
        references_ = std::max<std::int64_t>(0, references_ - 1);
        if (previous_ == CallRole::kCreatesHandle && !unmapped_.empty()) {
          probes_.push_back(unmapped_.back());
          unmapped_.pop_back();
        }
        break;
      case CallRole::kUnmapsHandle:
        last_unmap_ = call;
        // A handle that waits for its mapping overlaps this one, though their records do not.
        if (!unmapped_.empty()) hidden_.push_back(call);
        break;
      case CallRole::kMapsHandle:
        break;
      default:
        return;
    }
    previous_ = role;
  }

  // Returns whether a cuMemCreate accounts for the new mapping.
  bool OnMapping() {
    ++mappings_;
    if (unmapped_.empty()) return false;
    unmapped_.pop_back();
    return true;
  }
  void OnUnmapping() { --mappings_; }

  // To be called when memory is taken, and at the end: a handle that outlives its mapping still
  // holds memory that the records show as released.
  void CheckHeld() {
    const bool held = references_ > mappings_ + static_cast<std::int64_t>(unmapped_.size());
    if (held && last_unmap_ != kNone) hidden_.push_back(std::exchange(last_unmap_, kNone));
  }

  // The calls whose memory has no record, or was held for longer than its records say.
  [[nodiscard]] std::vector<std::uint32_t> Unaccounted() const {
    std::vector<std::uint32_t> calls = hidden_;
    calls.insert(calls.end(), unmapped_.begin(), unmapped_.end());
    return calls;
  }
  // Those of handles that were released right after they were created, as libraries do to see
  // whether they can. Their memory has no record either.
  [[nodiscard]] const std::vector<std::uint32_t>& probes() const { return probes_; }

 private:
  std::vector<std::uint32_t> unmapped_, hidden_, probes_;
  std::int64_t references_ = 0;
  std::int64_t mappings_ = 0;
  std::uint32_t last_unmap_ = kNone;
  CallRole previous_ = CallRole::kOther;
};

}  // namespace gpuprof::impl
