#include "lib/launch/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <tuple>

#include "lib/base/file.h"
#include "lib/launch/signal_relay.h"

namespace gpuprof::impl {
namespace {

constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

volatile std::sig_atomic_t program_status = 0;

// What the program is to inherit, where gpuprof needs something else for itself.
struct Inheritance {
  sigset_t mask;
  struct sigaction on_child;
};

Inheritance BlockSignals() {
  Inheritance before{};
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before.mask);
  // If SIGCHLD were ignored, the program's status would be lost.
  struct sigaction by_default {};
  by_default.sa_handler = SIG_DFL;
  sigaction(SIGCHLD, &by_default, &before.on_child);
  return before;
}

// In the child. It waits for the parent's word on `link`, and sends errno back if it cannot start.
[[noreturn]] void BecomeProgram(const std::vector<std::string>& words, const Inheritance& before,
                                int link) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  char word = 0;
  if (read(link, &word, 1) != 1) _exit(kCannotExecute);
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (const std::string& text : words) argv.push_back(const_cast<char*>(text.c_str()));
  argv.push_back(nullptr);
  sigaction(SIGCHLD, &before.on_child, nullptr);
  sigprocmask(SIG_SETMASK, &before.mask, nullptr);
  execvp(argv[0], argv.data());
  const int error = errno;
  std::ignore = send(link, &error, sizeof error, MSG_NOSIGNAL);
  _exit(error == ENOENT ? kNotFound : kCannotExecute);
}

// A pipe's other end must see it close when the program closes it.
void LetGoOfInputAndOutput() {
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (null < 0) return;
  dup2(null, STDIN_FILENO);
  dup2(null, STDOUT_FILENO);
  close(null);
}

bool EndsProcessByDefault(int number) {
  return !IsStopSignal(number) && number != SIGCONT && number != SIGCHLD && number != SIGURG &&
         number != SIGWINCH;
}

}  // namespace

void ReserveStandardDescriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open() takes the lowest free number, which is this one.
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

ChildEnd RunChild(const std::vector<std::string>& words) {
  const Inheritance before = BlockSignals();
  int ends[2] = {-1, -1};
  const bool linked = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
  const pid_t child = linked ? fork() : -1;
  if (child < 0) return {FileError("run", words[0], errno), W_EXITCODE(kCannotExecute, 0)};
  if (child == 0) {
    close(ends[0]);
    BecomeProgram(words, before, ends[1]);
  }
  close(ends[1]);
  const File link(ends[0], words[0]);
  LetGoOfInputAndOutput();
  SignalRelay relay(child);
  std::ignore = send(link.fd(), "", 1, MSG_NOSIGNAL);

  ChildEnd end;
  end.pid = child;
  end.wait_status = relay.WaitForExit();
  int error = 0;
  if (recv(link.fd(), &error, sizeof error, MSG_DONTWAIT) == sizeof error)
    end.start = FileError("run", words[0], error);
  return end;
}

void EndLikeOnSignal(int wait_status) {
  program_status = wait_status;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    if (!EndsProcessByDefault(number)) continue;
    // This also discards one that is pending, which was meant for the program.
    const bool was_ignored = std::signal(number, SIG_IGN) == SIG_IGN;
    if (was_ignored || number == SIGPIPE || number == SIGXFSZ) continue;
    // NOLINTNEXTLINE(bugprone-signal-handler): EndLike makes plain system calls only
    std::signal(number, [](int) { _exit(EndLike(program_status)); });
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

int EndLike(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int number = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // a core of gpuprof's could replace the program's
  RaiseWithDefaultAction(number);
  return 128 + number;  // a container's first process cannot die of its own signal
}

}  // namespace gpuprof::impl
