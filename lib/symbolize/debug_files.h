// Finds the file that says the most about a recorded module's code.
#pragma once

#include <string>

#include "lib/format/schema.h"

namespace gpuprof::impl {

struct DebugFile {
  std::string path;          // empty if no file has the recorded build id
  std::string problem;       // why not, as a sentence
  bool has_symbols = false;  // of all its functions, and not only of those that it exports
};

// The module itself or its separate debug file, in `folder`, if given, or where gdb would look.
DebugFile FindDebugFile(const ModuleInfo& module, const std::string& folder);

}  // namespace gpuprof::impl
