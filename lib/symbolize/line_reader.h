// Two ways to read a file's symbols and line tables. A program links with neither.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "lib/symbolize/code_location.h"

namespace gpuprof::impl {

// Takes an address in the file. Gives nothing if it could not do its work. Not thread-safe.
using LineReader = std::function<std::optional<InlinedFrames>(std::uint64_t address)>;

// With elfutils' libdw, which is loaded now. Empty if it is not installed, or refuses the file.
LineReader LibdwReader(const std::string& path);

// With binutils' addr2line, which comes with every compiler. It starts a process for each address.
LineReader Addr2lineReader(const std::string& path);

}  // namespace gpuprof::impl
