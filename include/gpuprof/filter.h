// Narrows a report to a part of a trace.
//
//   gpuprof::Summary(trace, gpuprof::Filter().In("step").Skip(1).OnDevice(0));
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

// Which instances count, wherever a criterion names this range.
struct Instances {
  std::optional<std::string> range;  // absent by mistake, if none had been named
  std::int64_t skip = 0;
  std::optional<std::int64_t> count;
};

struct Criteria {
  std::optional<std::int64_t> from_ns;
  std::optional<std::int64_t> to_ns;
  std::vector<std::string> in;
  std::vector<std::string> during;
  std::optional<std::string> kernel;
  std::optional<std::string> memory;
  std::optional<std::int64_t> device;
  std::optional<std::int64_t> stream;
  std::optional<std::string> thread;  // a glob of its name, or its id
  std::vector<Instances> instances;
  std::optional<std::string> latest_range;  // the one that Skip and Count refer to

  void AddIn(std::string glob) { latest_range = in.emplace_back(std::move(glob)); }
  void AddDuring(std::string glob) { latest_range = during.emplace_back(std::move(glob)); }
  Instances& LatestInstances() {
    if (instances.empty() || instances.back().range != latest_range)
      instances.push_back({latest_range, 0, std::nullopt});
    return instances.back();
  }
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
    data_.AddIn(std::move(range_glob));
    return *this;
  }
  // Work launched by any thread while a matching range was open.
  Filter& During(std::string range_glob) {
    data_.AddDuring(std::move(range_glob));
    return *this;
  }
  // Leaves out the first instances of the range that was named last, such as a warm-up. Each
  // process counts its own, in the order in which they began. One that lies inside another is part
  // of it. To skip them all is an error.
  Filter& Skip(std::int64_t instances) {
    data_.LatestInstances().skip = instances;
    return *this;
  }
  // Keeps at most this many instances, after those that are skipped.
  Filter& Count(std::int64_t instances) {
    data_.LatestInstances().count = instances;
    return *this;
  }
  // Of the allocations and Unified Memory events, those of memory with a matching NameMemory label.
  Filter& Of(std::string label_glob) {
    data_.memory = std::move(label_glob);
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
  // What a thread did or launched, by its name or the operating system's id for it.
  Filter& OnThread(std::string name_glob) {
    data_.thread = std::move(name_glob);
    return *this;
  }
  Filter& OnThread(std::int64_t id) { return OnThread(std::to_string(id)); }

 private:
  friend struct internal::Access;
  internal::Criteria data_;
};

}  // namespace gpuprof
