// Who this process is: host, rank and job.
#pragma once

#include <cstdint>

#include "lib/format/schema.h"

namespace gpuprof::impl {

// Without libraries, devices, modules or threads.
ProcessInfo DescribeProcess();

// Whether this process has a thread with the operating system's id.
bool ThreadIsAlive(std::uint32_t thread);

}  // namespace gpuprof::impl
