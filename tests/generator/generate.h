// Makes a program from a seed.
#pragma once

#include <cstdint>

#include "tests/generator/program.h"

namespace gpuprof::generator {

struct Mix {
  Features with;
  Features without;
  // A real driver can fail on Detach beside threads or graphs, and on a graph that is launched from
  // the device. So neither occurs there.
  bool real_gpu = true;
};

// Some features mark a process for good, so seeds come in groups that agree on those. A group's
// programs may run in one process, in the order of their seeds, unless one is late.
std::uint64_t GroupOf(std::uint64_t seed);

Features FeaturesOf(std::uint64_t seed, const Mix& mix);
Program Generate(std::uint64_t seed, const Mix& mix);

}  // namespace gpuprof::generator
