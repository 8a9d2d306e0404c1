#include "tools/child.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "lib/base/file.h"

namespace gpuprof::impl {

Result<int> RunChild(const std::vector<std::string>& words) {
  sigset_t watched;
  sigset_t before;
  sigemptyset(&watched);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&watched, number);
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the child's status would be lost
  sigprocmask(SIG_BLOCK, &watched, &before);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &before);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], nullptr, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);

  int status = 0;
  while (error == 0 && waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    // What the terminal sends, the child has had already.
    if (sigwaitinfo(&watched, &signal) > 0 && signal.si_signo != SIGCHLD &&
        signal.si_code != SI_KERNEL)
      kill(child, signal.si_signo);
  }
  for (const timespec now{}; sigtimedwait(&watched, nullptr, &now) > 0;) {
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) return FileError("run", words[0], error);
  return status;
}

int EndLike(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(WTERMSIG(wait_status), SIG_DFL);
  std::raise(WTERMSIG(wait_status));
  return 128 + WTERMSIG(wait_status);
}

}  // namespace gpuprof::impl
