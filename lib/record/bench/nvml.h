// What NVML, the driver's management library, knows of a GPU. It is loaded when first asked.
#pragma once

#include <gpuprof/status.h>

#include <cstddef>
#include <string>
#include <vector>

namespace gpuprof::impl {

// Both may block for as long as the driver does. `bus_id` is CUDA's, such as "0000:04:00.0".

// What holds the clocks down now, such as "its power cap". Idling and a user's settings do not
// count.
Result<std::vector<std::string>> ThrottleCauses(const std::string& bus_id);

// How many processes use it, besides this one, which must have a context there.
Result<std::size_t> OtherProcessCount(const std::string& bus_id);

}  // namespace gpuprof::impl
