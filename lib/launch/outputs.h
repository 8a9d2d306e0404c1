// The trace files of a run: checked before the program starts, and given their names after it ends.
//
// Under `run` the recorder replaces nothing: a process that finds its name taken keeps its id in
// the name. So an earlier trace stays whole until there is a new one to rename over it.
#pragma once

#include <gpuprof/status.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace gpuprof::impl {

class RunOutputs {
 public:
  // Finds what is wrong with the output before a long run does, and sets its variable.
  Status Prepare(const std::string& output, bool overwrite);

  struct Settled {
    std::vector<std::string> paths;  // of the traces, as they are now named
    std::vector<std::string> notes;  // what a user who looks at the names would not expect
  };
  // `logged` are the files that the processes made, the earliest first.
  [[nodiscard]] Settled Settle(const std::vector<std::string>& logged) const;

 private:
  std::string pattern_;  // absolute
  bool overwrite_ = false;
  std::string expected_;  // the name of a process with this one's rank
  // When the file that had that name beforehand was written.
  std::optional<std::filesystem::file_time_type> earlier_time_;
};

}  // namespace gpuprof::impl
