// How the processes that run programs report: a file of results each, and folders of evidence.
#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/generator/oracle.h"

namespace gpuprof::generator {

struct Outcome {
  std::uint64_t seed = 0;
  bool finished = false;
  std::int64_t checks = 0;
  std::int64_t past_edge = 0;
  std::int64_t running_us = 0;
  std::int64_t judging_us = 0;
  std::map<std::string, std::int64_t> undecided;  // by cause
  std::vector<std::string> faults;                // their kinds
};

// Each line is flushed, so that the last program of a process that dies is known.
class Journal {
 public:
  explicit Journal(const std::string& path) : file_(path) {}

  void Begin(std::uint64_t seed);
  void Fault(const std::string& kind);
  void Finish(const Judgement& judgement, std::int64_t running_us, std::int64_t judging_us);

 private:
  std::ofstream file_;
};

std::vector<Outcome> ReadJournal(const std::string& path);

// FOLDER/KIND, with the kind made fit for a file's name.
std::string FolderOf(const std::string& folder, const std::string& kind);
// Whether `folder` may take more of this kind. It takes a few each, of a few dozen kinds.
bool HasRoom(const std::string& folder, const std::string& kind);
// Writes FOLDER/KIND/NAME.txt, and the finding's trace beside it.
void KeepEvidence(const std::string& folder, const std::string& name, const Finding& finding,
                  const std::string& background);

}  // namespace gpuprof::generator
