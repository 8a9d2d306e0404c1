// A place in the source, and what finds the places of a code address.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lib/base/text.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

struct CodeLocation {
  std::string function;  // "module+0xoffset" if it could not be resolved
  std::string file;
  std::uint32_t line = 0;
  std::string problem;  // a sentence, if something kept it from being resolved

  // "function (file.cu:12)"
  [[nodiscard]] std::string ToString() const {
    if (file.empty()) return function;
    return function + " (" + std::string(FileName(file)) + ":" + std::to_string(line) + ")";
  }
};

// The function at an address, and then each that it was inlined into.
using InlinedFrames = std::vector<CodeLocation>;

// It gives at least one frame, whose function is empty if it is unknown. Thread-safe.
using Resolver = std::function<InlinedFrames(const ModuleInfo& module, std::uint64_t address)>;

}  // namespace gpuprof::impl
