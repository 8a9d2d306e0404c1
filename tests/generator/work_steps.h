// Runs the steps that give the GPU work, or wait for it, and enters what they do.
#pragma once

#include <array>
#include <optional>
#include <set>

#include "tests/generator/backend.h"
#include "tests/generator/bookkeeper.h"

namespace gpuprof::generator {

class WorkSteps {
 public:
  WorkSteps(Backend& backend, Bookkeeper& books, Features features);

  void Do(const step::Submit& submit);
  void Do(const step::WaitForStream& wait);
  void Do(const step::WaitForDevice&);
  void Do(const step::WaitForEvent& wait);
  void Do(const step::RecordEvent& record);
  void Do(const step::FollowEvent& follow);
  void Do(const step::RenewStream&);
  void Do(const step::Sleep& sleep);
  void Do(const step::BuildGraph& build);
  void Do(const step::LaunchGraph& launch);
  void Do(const step::UpdateGraph& update);
  void Do(const step::ToggleNode& toggle);
  void Do(const step::DestroyGraph& destroy);
  void Do(const step::RunModule& module);
  void Do(const step::LaunchFromDevice& launch);

  // The index in the ledger of the stream that goes by this name now.
  [[nodiscard]] int IndexOf(Stream stream) const { return streams_[stream]; }
  void AddKernel(Kernel kernel, Moment call, int stream, int times = 1);

 private:
  struct Graph {
    step::BuildGraph build;
    std::set<int> disabled;
  };

  void EnterStream(Stream stream);
  void AddWait(const char* name, Moment call);
  void AddWork(const Work& work, Moment call, int stream, int runs);
  void AddGraphMemory(Moment call);

  Backend& backend_;
  Bookkeeper& books_;
  std::array<int, kStreamCount> streams_{};
  std::array<std::optional<Graph>, kGraphCount> graphs_;
};

}  // namespace gpuprof::generator
