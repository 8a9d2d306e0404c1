// Tells a signal that was sent to this process alone from one that went to its whole group.
//
// The kernel does not say which it was. So a small process of its own sits in the group with every
// signal blocked, and is asked whether it got the signal too. A terminal, `kill %1`, and a service
// manager or scheduler that signals each process of a job all reach it.
#pragma once

#include <sys/types.h>

#include <csignal>

namespace gpuprof::impl {

class SignalWitness {
 public:
  // Every signal must be blocked. If there can be no such process, it has seen nothing.
  SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  // Takes 50 ms to say no.
  [[nodiscard]] bool AlsoGot(const siginfo_t& signal) const;

 private:
  pid_t pid_ = -1;
  int link_ = -1;
};

}  // namespace gpuprof::impl
