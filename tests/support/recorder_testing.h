// What the tests that drive the recorder through the stand-in use.
#pragma once

#include <thread>

#include "tests/standin/standin.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {

// The recorder lives as long as its process, so each of these tests needs a process of its own.
inline void UseStandin(const standin::Machine& machine = {}, bool with_cupti = true) {
  static bool used = false;
  if (std::exchange(used, true)) FAIL("Run one test case at a time, as CTest does.");
  standin::Install(machine, with_cupti);
}

inline void Launch(int count, const char* name = "_Z4tinyv") {
  for (int i = 0; i < count; ++i) standin::Launch({name});
}

// Waits for another thread to get somewhere. The limit only keeps a failing test from hanging.
template <class F>
bool Eventually(F condition) {
  for (int tries = 0; tries < 3000 && !condition(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return condition();
}

// Faults of the system, for the whole test program.
void StallDisk(bool stalled);
void FillDisk(bool full);
void StepWallClock(int seconds);

}  // namespace gpuprof::testing
