// What a run of generated programs is to do.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tests/generator/backend.h"
#include "tests/generator/generate.h"

namespace gpuprof::generator {

using Deadline = std::chrono::steady_clock::time_point;

struct Plan {
  // Called once in each process that runs programs.
  std::function<std::unique_ptr<Backend>()> make_backend;
  Mix mix;
  std::uint64_t first_seed = 0;
  std::uint64_t count = 2000;
  unsigned jobs = 1;
  unsigned seconds = 600;        // after which no program is begun
  unsigned shrink_seconds = 10;  // for all the failures together
  unsigned watchdog_seconds = 30;
  double least_decided = 99;  // in percent
  std::string out = "generated-programs";
  bool only_print = false;

  [[nodiscard]] std::string WrongFolder() const { return out + "/wrong"; }
  [[nodiscard]] std::string UndecidedFolder() const { return out + "/undecided"; }
};

// Changes `plan` as the arguments say. Prints the usage if it cannot.
std::optional<Plan> ParseArguments(int argc, char** argv, Plan plan);

}  // namespace gpuprof::generator
