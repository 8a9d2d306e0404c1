// The variables in the table of options. It needs no recorder, so any build of the command has it.
#pragma once

#include <string>
#include <vector>

#include "lib/record/session/option_table.h"

namespace gpuprof::impl {

inline std::vector<std::string> OptionVariables() {
  std::vector<std::string> variables;
  for (const OptionRow& row : option::kValueFlags) variables.emplace_back(row.variable);
  for (const OptionRow& row : option::kOtherOptions) variables.emplace_back(row.variable);
  return variables;
}

}  // namespace gpuprof::impl
