// Sends the calls that the loaded modules make to a library's function to another one.
#pragma once

#include <initializer_list>
#include <string_view>

namespace gpuprof::impl {

// It changes the tables through which the program and its libraries reach functions with these
// names. This module keeps the originals, and so do modules that are loaded later. One whose table
// cannot be made writable is left as it is.
void RedirectImports(std::initializer_list<std::string_view> names, void* replacement);

}  // namespace gpuprof::impl
