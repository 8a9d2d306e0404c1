// Stands for a child toward whoever signals this process or watches it stop.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "lib/launch/signal_witness.h"

namespace gpuprof::impl {

// Those that can be caught.
inline bool IsStopSignal(int number) {
  return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

// Whatever its handler and mask. If the process lives on, its mask is as it was.
void RaiseWithDefaultAction(int number);

// Every signal must be blocked.
class SignalRelay {
 public:
  explicit SignalRelay(pid_t child) : child_(child) {}

  // Returns the child's wait status.
  int WaitForExit();

 private:
  std::optional<int> PollChild();
  // Returns whether it sent the signal.
  bool PassOn(const siginfo_t& signal);

  pid_t child_;
  SignalWitness witness_;
  int child_stopped_by_ = 0;
  bool asked_to_stop_ = false;
  bool passed_on_stop_ = false;
};

}  // namespace gpuprof::impl
