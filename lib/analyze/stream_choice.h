// Which streams a number means.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lib/analyze/range_matcher.h"

namespace gpuprof::impl {

// 0 is the default stream. A number that the trace's GPU work shows is that stream, and any other
// is an id from cudaStreamGetId.
class StreamChoice {
 public:
  // By the id in a Shape. It has every stream that ran work.
  using Streams = std::map<std::uint32_t, Match>;

  StreamChoice(const Model& model, std::int64_t number);

  [[nodiscard]] const Streams& In(const Process& process) const { return streams_.at(&process); }
  // Says so if the number means no stream for sure, or could mean another; otherwise empty.
  [[nodiscard]] const std::string& note() const { return note_; }

 private:
  std::map<const Process*, Streams> streams_;
  std::string note_;
};

}  // namespace gpuprof::impl
