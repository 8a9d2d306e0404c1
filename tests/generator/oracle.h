// Holds a program's traces against its ledger: a true statement never fails, and a false one never
// passes. Each trace is checked live, after Save and Load, and after the SQLite export.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/generator/ledger.h"

namespace gpuprof::generator {

struct Finding {
  std::string kind;  // the same for the same symptom
  std::string text;
  Trace trace;
};

struct Judgement {
  std::int64_t checks = 0;
  std::map<std::string, std::int64_t> undecided;  // by cause
  // On instances that reach past their recording. They can be wrong, but need not be decided, and
  // so are not among the checks.
  std::int64_t past_edge = 0;
  std::vector<Finding> wrong;   // the first for each selection
  std::vector<Finding> doubts;  // the first undecided check for each cause
};

// The seed chooses the checks. Files are written in `folder`.
Judgement Judge(const Ledger& ledger, std::uint64_t seed, const std::string& folder);

}  // namespace gpuprof::generator
