// Child processes under a watchdog, and scratch files.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace gpuprof::testing {

struct Finished {
  int code =
      0;  // its exit code; or minus the signal that ended it, which for the watchdog is SIGALRM
  std::string out;
  std::string err;
};

// Runs `body` in a forked child, which then calls exit(0). The test must not have started gpuprof.
Finished InChild(const std::function<void()>& body, int seconds = 60);
// Leading NAME=VALUE words set variables, as in a shell.
Finished Run(const std::vector<std::string>& words, int seconds = 60);
// The gpuprof command.
Finished Gpuprof(std::vector<std::string> words);

// A file of the build or the bundle that this test is in, such as "bin/gpuprof".
std::string Built(const std::string& path);
inline std::string SharedLibrary() { return Built("lib/gpuprof/libgpuprof.so"); }

// The current folder while it lives.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();
  // Sorted.
  [[nodiscard]] std::vector<std::string> Files() const;

 private:
  std::string path_;
  std::string before_;
};

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, const std::string& bytes);
// A number from /proc/self/status, such as "VmRSS" (KiB) or "Threads".
std::int64_t ProcessStatus(const std::string& key);

}  // namespace gpuprof::testing
