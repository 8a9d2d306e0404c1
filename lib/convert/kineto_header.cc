#include "lib/convert/kineto_header.h"

#include <string_view>

#include "absl/strings/str_cat.h"
#include "lib/analyze/events.h"
#include "lib/analyze/provenance.h"
#include "lib/base/text.h"
#include "lib/convert/imported_process.h"

namespace gpuprof::impl {
namespace {

// Kineto leaves this out, but the architecture fixes it. 0 for one that is not known here.
std::uint32_t ResidentBlocksPerSm(const DeviceInfo& device) {
  switch (10 * device.compute_major + device.compute_minor) {
    case 60:
    case 61:
    case 70:
    case 80:
    case 90:
    case 100:
      return 32;
    case 89:
      return 24;
    case 75:
    case 86:
    case 87:
      return 16;
    default:
      return 0;
  }
}

std::string HeaderLabel(const JsonScalar& value) {
  return std::string(value.text().substr(0, kMaxImportedLabelBytes));
}

}  // namespace

void KinetoHeader::Take(const JsonPath& path, const JsonScalar& value) {
  const std::string_view key = path[0].key;
  const std::int64_t number = value.Integer().value_or(-1);
  if (key == "schemaVersion") {
    is_kineto_ = true;
  } else if (key == "baseTimeNanoseconds" && number >= 0 && number < kEndOfTime) {
    base_ns_ = number;
  } else if (key == "host_name") {
    host_ = HeaderLabel(value);
  } else if (key == "cuda_driver_version" && number > 0) {
    driver_version_ = absl::StrCat(number / 1000, ".", number % 1000 / 10);
  } else if (key == "distributedInfo" && path.size() == 2 && number >= 0 && number <= INT32_MAX) {
    if (path[1].key == "rank") rank_ = static_cast<int>(number);
    if (path[1].key == "world_size") ranks_ = static_cast<std::uint32_t>(number);
  } else if ((key == "deviceProperties" || key == "computeProperties") && path.size() == 3) {
    TakeDeviceProperty(path, value);
  } else if (key == "WARNING" || key == "ERROR") {
    if (Contains(value.text(), "Exceeded max GPU buffer") || Contains(value.text(), "Dropped"))
      loss_ = HeaderLabel(value);
  }
}

void KinetoHeader::TakeDeviceProperty(const JsonPath& path, const JsonScalar& value) {
  constexpr std::uint32_t kThreadsPerWarp = 32;
  const std::size_t index = path[1].index;
  if (index >= kMaxImportedEntries) return;
  while (devices_.size() <= index) {
    const auto id = static_cast<std::uint32_t>(devices_.size());
    devices_.emplace_back().id = id;
  }
  DeviceInfo& device = devices_[index];
  const std::string_view key = path[2].key;
  const auto amount = static_cast<std::uint64_t>(value.Integer().value_or(0));
  const auto number = static_cast<std::uint32_t>(amount);
  if (key == "id") device.id = number;
  if (key == "name") device.name = HeaderLabel(value);
  if (key == "totalGlobalMem") device.memory_bytes = amount;
  if (key == "computeMajor" || key == "major") device.compute_major = number;
  if (key == "computeMinor" || key == "minor") device.compute_minor = number;
  if (key == "numSms") device.multiprocessors = number;
  if (key == "maxThreadsPerMultiprocessor") device.warps_per_sm = number / kThreadsPerWarp;
  if (key == "regsPerMultiprocessor") device.registers_per_sm = number;
  if (key == "sharedMemPerMultiprocessor") device.shared_bytes_per_sm = number;
}

void KinetoHeader::Describe(ProcessInfo& process) const {
  process.producer = kTorchProfiler;
  process.host = host_;
  process.rank = rank_;
  process.ranks = ranks_;
  process.driver_version = driver_version_;
  process.devices = devices_;
  for (DeviceInfo& device : process.devices) {
    if (device.shared_bytes_per_sm != 0) device.blocks_per_sm = ResidentBlocksPerSm(device);
  }
}

}  // namespace gpuprof::impl
