// Resolves a trace's code addresses to function, file and line.
#pragma once

#include <string>

#include "lib/symbolize/code_location.h"

namespace gpuprof::impl {

// Looks for each module and its debug file in `folder`, if given, and then where they were. It uses
// only a file whose build id is the recorded one, and never the network.
Resolver MakeResolver(const std::string& folder);

// One without a folder for the whole process, so that a test's many traces read its files once.
Resolver SharedResolver();

}  // namespace gpuprof::impl
