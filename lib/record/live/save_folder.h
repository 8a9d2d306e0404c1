// The folder of saved flight recordings. Its cap holds for all the processes that share it, and for
// those that came before. Nothing in it is ever replaced or deleted.
#pragma once

#include <gpuprof/status.h>
#include <gpuprof/trace.h>

#include <cstdint>
#include <string>

namespace gpuprof::impl {

// Both of these wait for the disk.

// Makes the folder if need be, checks that it can be written, and returns its absolute path.
Result<std::string> PrepareSaveFolder(const std::string& folder);

// Returns the new file's path. Fails with kResourceExhausted if the saves in the folder would then
// take more than `cap` bytes.
Result<std::string> SaveInFolder(const Trace& trace, const std::string& folder, std::uint64_t cap);

}  // namespace gpuprof::impl
