// One program counter's samples, as CUPTI lays them out from 12.4 on. Earlier headers lack the last
// field, and CUPTI steps through an array of these by its own size.
#pragma once

#include <cupti_pcsampling.h>

#include <cstddef>
#include <cstdint>

namespace gpuprof::impl {

struct PcRecord {
  std::size_t size = sizeof(PcRecord);
  std::uint64_t cubin_crc = 0;
  std::uint64_t offset = 0;  // in its function
  std::uint32_t function_index = 0;
  std::uint32_t padding = 0;
  const char* function = nullptr;  // mangled; CUPTI shares it with other records
  std::size_t reason_count = 0;
  CUpti_PCSamplingStallReason* reasons = nullptr;
  std::uint32_t correlation = 0;
};

}  // namespace gpuprof::impl
