// What nsys itself says went wrong with a capture.
#pragma once

#include <string>
#include <vector>

#include "lib/convert/sqlite.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

struct NsysDiagnostic {
  enum class Meaning {
    kWarning,  // it may explain why a source has no records, but says nothing against any it has
    kLoss,     // records were lost, or tracing failed
  };
  Sources sources = 0;
  Meaning meaning = Meaning::kWarning;
  std::string cause;  // in whole sentences, with nsys's own words
};

// Those that concern CUDA or NVTX, each once, and losses first.
std::vector<NsysDiagnostic> ReadNsysDiagnostics(Database& database);

}  // namespace gpuprof::impl
