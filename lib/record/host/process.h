// Who this process is: host, rank, job and threads.
#pragma once

#include <cstdint>
#include <vector>

#include "lib/format/schema.h"

namespace gpuprof::impl {

// Without libraries, devices, modules or threads.
ProcessInfo DescribeProcess();

// A name that the program `chose`, through NVTX, outranks the operating system's.
void NameThread(const ThreadInfo& thread, bool chose);
std::vector<ThreadInfo> ThreadNames();
// Changes whenever ThreadNames does.
std::uint64_t ThreadNamesGeneration();

}  // namespace gpuprof::impl
