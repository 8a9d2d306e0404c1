// Tells the code of CUDA, the system and well-known libraries from a user's own.
#pragma once

#include <string_view>

#include "lib/base/names.h"
#include "lib/symbolize/code_location.h"

namespace gpuprof::impl {

// From the least to the most telling.
enum class Author {
  kPlumbing,  // CUDA's runtime and launch stubs, the C and C++ libraries, and interpreters
  kLibrary,   // such as Thrust, cuBLAS or PyTorch
  kUser,
};

// The most that any code in this file can be.
Author AuthorOfModule(std::string_view path);

Author AuthorOf(const CodeLocation& frame);

// Such as "libcublas.so.13+0x218159", which leads a user nowhere.
bool IsOffsetInLibrary(const CodeLocation& frame);

// The frame's function, without its return type, template arguments and parameters.
KernelName NameOfFunction(const CodeLocation& frame);

}  // namespace gpuprof::impl
