// What a trace of torch.profiler says beside its events: the devices, the rank, the clock's base.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/convert/json_stream.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

class KinetoHeader {
 public:
  // Any value outside the events. Some come after them.
  void Take(const JsonPath& path, const JsonScalar& value);
  void Describe(ProcessInfo& process) const;

  // Whether it has the keys that only Kineto writes.
  [[nodiscard]] bool is_kineto() const { return is_kineto_; }
  // From PyTorch 2.4, events' times count from this.
  [[nodiscard]] std::optional<std::int64_t> base_ns() const { return base_ns_; }
  // Kineto's words, if it logged that it lost records.
  [[nodiscard]] const std::string& loss() const { return loss_; }

 private:
  void TakeDeviceProperty(const JsonPath& path, const JsonScalar& value);

  bool is_kineto_ = false;
  std::optional<std::int64_t> base_ns_;
  std::optional<int> rank_;
  std::uint32_t ranks_ = 0;
  std::string host_, driver_version_, loss_;
  std::vector<DeviceInfo> devices_;
};

}  // namespace gpuprof::impl
