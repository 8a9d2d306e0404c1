// A program's work in the stand-in's terms.
#pragma once

#include <vector>

#include "tests/generator/work.h"
#include "tests/standin/standin.h"

namespace gpuprof::generator {

standin::Kernel StandinKernel(const Work& launch, int tag);
standin::Kernel StandinKernel(Kernel kernel, int tag);
standin::Transfer StandinTransfer(const Work& work);
std::vector<standin::Node> StandinNodes(const std::vector<Work>& nodes);

// The kernel of that name in the stand-in.
Kernel KernelOf(const standin::Kernel& kernel);

}  // namespace gpuprof::generator
