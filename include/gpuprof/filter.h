// Narrows a report to a part of a trace.
//
//   gpuprof::Summary(trace, gpuprof::Filter().In("step").OnDevice(0));
//
// Each condition narrows the records that have its property, and leaves the others alone. In a
// glob, * is any text, ? any one byte, and \ takes the next character literally.
#pragma once

#include <gpuprof/trace.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gpuprof {
namespace internal {

struct Criteria {
  std::optional<std::int64_t> from_ns;
  std::optional<std::int64_t> to_ns;
  std::vector<std::string> in;
  std::vector<std::string> during;
  std::optional<std::string> kernel;
  std::optional<std::string> memory;
  std::optional<std::int64_t> device;
  std::optional<std::int64_t> stream;
};

}  // namespace internal

class Filter {
 public:
  // Records that overlap this time, counted from the start of the trace. They are kept whole.
  Filter& Between(std::chrono::nanoseconds from, std::chrono::nanoseconds to) {
    data_.from_ns = from.count();
    data_.to_ns = to.count();
    return *this;
  }
  // Work launched inside a matching range. A name that never occurred is an error.
  Filter& In(std::string range_glob) {
    data_.in.push_back(std::move(range_glob));
    return *this;
  }
  // Matching kernels, and the Unified Memory events that fall in them.
  Filter& Kernel(std::string glob) {
    data_.kernel = std::move(glob);
    return *this;
  }
  Filter& OnDevice(std::int64_t device) {
    data_.device = device;
    return *this;
  }
  // 0 is the default stream. A number that cuda_gpu_trace shows is that stream, and any other is
  // an id from cudaStreamGetId.
  Filter& OnStream(std::int64_t stream) {
    data_.stream = stream;
    return *this;
  }

 private:
  friend struct internal::Access;
  internal::Criteria data_;
};

}  // namespace gpuprof
