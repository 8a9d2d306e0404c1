// Runs generated programs on the stand-in.

#include <iostream>

#include "tests/generator/campaign.h"
#include "tests/generator/standin/standin_backend.h"

int main(int argc, char** argv) {
  namespace generator = gpuprof::generator;
  const std::optional<generator::Plan> plan =
      generator::ParseArguments(argc, argv, generator::StandinPlan());
  return plan ? generator::RunCampaign(*plan, std::cout) : 2;
}
