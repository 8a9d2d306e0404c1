#include "lib/launch/signal_relay.h"

#include <sys/wait.h>
#include <unistd.h>

namespace gpuprof::impl {

void RaiseWithDefaultAction(int number) {
  std::signal(number, SIG_DFL);
  sigset_t only;
  sigset_t before;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, &before);
  std::raise(number);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

int SignalRelay::WaitForExit() {
  sigset_t all;
  sigfillset(&all);
  while (true) {
    if (const std::optional<int> status = PollChild()) return *status;
    // A shell sees only this process stop. But one who stops the child by its own id, as a debugger
    // does, will also continue only the child, so that stop is not followed.
    if (asked_to_stop_ && child_stopped_by_ != 0) {
      asked_to_stop_ = false;
      RaiseWithDefaultAction(child_stopped_by_);
    }
    siginfo_t signal{};
    if (sigwaitinfo(&all, &signal) < 0) continue;
    const bool news_of_children = signal.si_signo == SIGCHLD && signal.si_code != SI_USER;
    if (news_of_children) continue;
    const bool passed_on = PassOn(signal);
    if (IsStopSignal(signal.si_signo)) {
      asked_to_stop_ = true;
      passed_on_stop_ = passed_on;
    } else if (signal.si_signo == SIGCONT) {
      // The group's SIGCONT may have reached the child before the stop that was passed on.
      if (passed_on_stop_ && !passed_on) kill(child_, SIGCONT);
      asked_to_stop_ = false;
      passed_on_stop_ = false;
    }
  }
}

std::optional<int> SignalRelay::PollChild() {
  int status = 0;
  while (waitpid(child_, &status, WNOHANG | WUNTRACED | WCONTINUED) == child_) {
    if (WIFEXITED(status) || WIFSIGNALED(status)) return status;
    child_stopped_by_ = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
  }
  return std::nullopt;
}

bool SignalRelay::PassOn(const siginfo_t& signal) {
  // sigqueue cannot address a group.
  if (signal.si_code == SI_QUEUE) return sigqueue(child_, signal.si_signo, signal.si_value) == 0;
  if (!witness_.AlsoGot(signal)) return kill(child_, signal.si_signo) == 0;
  // A program that makes itself a group's leader would, in gpuprof's place as the leader of this
  // one, have stayed in it.
  const bool took_the_lead = getpgrp() == getpid() && getpgid(child_) == child_;
  return took_the_lead && kill(-child_, signal.si_signo) == 0;
}

}  // namespace gpuprof::impl
