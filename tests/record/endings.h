// `gpuprof run` on programs/endings.cc.
#pragma once

#include <string>
#include <vector>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {

// It records to t.gpuprof, in a process group of its own. `before` are variables, or a command that
// runs the rest.
inline Finished RunEndings(const std::vector<std::string>& flags,
                           const std::vector<std::string>& steps,
                           std::vector<std::string> before = {}) {
  before.insert(before.end(), {"setsid", Built("bin/gpuprof"), "run", "-o", "t.gpuprof"});
  before.insert(before.end(), flags.begin(), flags.end());
  before.insert(before.end(), {"--", Built("bin/endings")});
  before.insert(before.end(), steps.begin(), steps.end());
  return Run(before);
}

// A shell command that succeeds once the traces in the current folder show this.
inline std::string TracesShow(const std::string& expectation) {
  return Built("bin/gpuprof") + " check . -e '" + expectation + "' >/dev/null 2>&1";
}

}  // namespace gpuprof::testing
