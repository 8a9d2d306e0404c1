// Runs a program as if gpuprof were not in between.
#pragma once

#include <gpuprof/status.h>
#include <sys/types.h>

#include <string>
#include <vector>

namespace gpuprof::impl {

// Keeps descriptors 0 to 2, if they are closed, from going to gpuprof's own files. The program
// still finds them closed.
void ReserveStandardDescriptors();

struct ChildEnd {
  Status start;         // why it never ran
  int wait_status = 0;  // if it never ran, an exit with 126 or 127, as from a shell
  pid_t pid = 0;
};

// The program gets each signal once, whether that was sent to this process or to its group, and
// is killed if this process is. It returns with every signal blocked, so that the caller can put
// files in order undisturbed.
ChildEnd RunChild(const std::vector<std::string>& words);

// Unblocks signals. From here on, one that would end this process ends it as the program ended,
// and a write to a closed pipe or past the limit on file size only fails.
void EndLikeOnSignal(int wait_status);

// Returns the program's exit code, or dies of the signal that it died of.
int EndLike(int wait_status);

}  // namespace gpuprof::impl
