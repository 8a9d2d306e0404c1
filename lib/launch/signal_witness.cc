#include "lib/launch/signal_witness.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <tuple>

namespace gpuprof::impl {
namespace {

using Clock = std::chrono::steady_clock;

// How far apart a sender that goes from process to process may reach gpuprof and the witness.
constexpr std::chrono::nanoseconds kGrace = std::chrono::milliseconds(50);
constexpr char kName[] = "signal-witness";

struct Question {
  int number;
  pid_t sender;
};

// Under gpuprof's name or command line, `pkill gpuprof` would look like a signal to the group, and
// never reach the program.
void ChangeName() {
  prctl(PR_SET_NAME, kName);
  std::ifstream file("/proc/self/cmdline");
  const std::string command_line(std::istreambuf_iterator<char>(file), {});
  if (command_line.size() < sizeof kName) return;
  std::strncpy(program_invocation_name, kName, command_line.size());  // pads with NUL
}

bool Take(const Question& question, std::chrono::nanoseconds patience) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, question.number);
  const timespec timeout{0, patience.count()};
  siginfo_t signal{};
  while (sigtimedwait(&wanted, &signal, &timeout) > 0) {
    if (signal.si_pid == question.sender) return true;
  }
  return false;
}

[[noreturn]] void AnswerQuestions(int link) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  ChangeName();
  close(STDERR_FILENO);
  struct Sighting {
    pid_t sender = -1;
    Clock::time_point time;
  };
  std::array<Sighting, NSIG> latest{};
  Question question{};
  while (read(link, &question, sizeof question) == sizeof question) {
    Sighting& last = latest[static_cast<std::size_t>(question.number)];
    // Two ordinary signals in quick succession may have been merged here and not in gpuprof.
    const bool merged = question.number < SIGRTMIN && last.sender == question.sender &&
                        Clock::now() - last.time < kGrace;
    const bool taken = Take(question, merged ? std::chrono::nanoseconds(0) : kGrace);
    if (taken) last = {question.sender, Clock::now()};
    const char answer = taken || merged ? 1 : 0;
    std::ignore = send(link, &answer, 1, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

SignalWitness::SignalWitness() {
  int ends[2] = {-1, -1};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return;
  pid_ = fork();
  if (pid_ == 0) {
    close(ends[0]);
    AnswerQuestions(ends[1]);
  }
  close(ends[1]);
  link_ = ends[0];
}

SignalWitness::~SignalWitness() {
  if (link_ >= 0) close(link_);
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool SignalWitness::AlsoGot(const siginfo_t& signal) const {
  const Question question{signal.si_signo, signal.si_pid};
  if (pid_ <= 0 || send(link_, &question, sizeof question, MSG_NOSIGNAL) < 0) return false;
  // The group may have been stopped, and only gpuprof continued.
  constexpr int kPatienceMs = 500;
  pollfd answered{link_, POLLIN, 0};
  while (poll(&answered, 1, kPatienceMs) == 0) kill(pid_, SIGCONT);
  char answer = 0;
  return read(link_, &answer, 1) == 1 && answer == 1;
}

}  // namespace gpuprof::impl
