// Makes the GPU work of a program.
#pragma once

#include <vector>

#include "tests/generator/program.h"
#include "tests/generator/random.h"

namespace gpuprof::generator {

Stream RandomStream(Random& random, Features features);
step::Submit RandomSubmit(Random& random, Features features);
// A range whose waits pin down when its work ran: a copy beside a long kernel, or after a pause.
std::vector<Action> RandomPipeline(Random& random);
step::BuildGraph RandomGraph(Random& random, Features features);

}  // namespace gpuprof::generator
