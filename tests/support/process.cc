#include "tests/support/process.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

namespace gpuprof::testing {

namespace fs = std::filesystem;

Finished InChild(const std::function<void()>& body, int seconds) {
  const int out = memfd_create("out", MFD_CLOEXEC);
  const int err = memfd_create("err", MFD_CLOEXEC);
  std::cout.flush();
  const pid_t child = fork();
  if (child == 0) {
    // Catch2's handlers would report a child's death as the test's.
    for (const int number : {SIGINT, SIGTERM, SIGSEGV, SIGABRT}) std::signal(number, SIG_DFL);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    alarm(static_cast<unsigned>(seconds));
    try {
      body();
    } catch (...) {
      _exit(125);
    }
    std::exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  const auto read_back = [](int fd) {
    std::string text = ReadFile("/proc/self/fd/" + std::to_string(fd));
    close(fd);
    return text;
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_back(out),
          read_back(err)};
}

Finished Run(const std::vector<std::string>& words, int seconds) {
  std::vector<char*> argv = {const_cast<char*>("env")};
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  return InChild(
      [&] {
        execvp(argv[0], argv.data());
        _exit(127);
      },
      seconds);
}

Finished Gpuprof(std::vector<std::string> words) {
  words.insert(words.begin(), Built("bin/gpuprof"));
  return Run(words);
}

std::string Built(const std::string& path) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / path;
}

Scratch::Scratch()
    : path_(fs::temp_directory_path() / "gpuprof-test-XXXXXX"), before_(fs::current_path()) {
  fs::current_path(mkdtemp(path_.data()));
}

Scratch::~Scratch() {
  std::error_code error;
  fs::current_path(before_, error);
  fs::remove_all(path_, error);
}

std::vector<std::string> Scratch::Files() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(path_)) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

std::string ReadFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void WriteFile(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

std::int64_t ProcessStatus(const std::string& key) {
  const std::string status = ReadFile("/proc/self/status");
  return std::stoll(status.substr(status.find("\n" + key + ":") + key.size() + 2));
}

}  // namespace gpuprof::testing
