// Runs the steps that start, trigger and stop Sessions, and enters the times that each is to hold.
#pragma once

#include <gpuprof/session.h>

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/generator/backend.h"
#include "tests/generator/range_steps.h"

namespace gpuprof::generator {

class SessionSteps {
 public:
  // Sessions that stream to a file do so in `folder`.
  SessionSteps(Backend& backend, Bookkeeper& books, RangeSteps& ranges, std::string folder)
      : backend_(backend), books_(books), ranges_(ranges), folder_(std::move(folder)) {}

  void Do(const step::StartSession& start);
  void Do(const step::StopSession& stop);
  void Do(const step::Snapshot& snapshot);
  void Do(const step::ToggleTrigger& toggle);
  void Do(const step::Detach&);

  // Stops every Session, and ends the triggers.
  void EndAll();

 private:
  struct Open {
    step::StartSession start;
    Session session;
    Moment started;
    std::vector<Period> windows;
    int triggers = 0;
  };

  void Keep(const Open& open, const char* how, Trace trace, Moment end);
  void OpenWindows(Trigger trigger);
  void CloseWindows(Trigger trigger);

  Backend& backend_;
  Bookkeeper& books_;
  RangeSteps& ranges_;
  std::string folder_;
  std::array<std::optional<Open>, kSessionCount> open_;
  std::optional<RangeSteps::Open> trigger_range_;
  bool profiling_ = false;
};

}  // namespace gpuprof::generator
