// Runs the steps that begin and end ranges, and enters them.
#pragma once

#include <gpuprof/range.h>

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "tests/generator/bookkeeper.h"
#include "tests/generator/program.h"

namespace gpuprof::generator {

class RangeSteps {
 public:
  explicit RangeSteps(Bookkeeper& books) : books_(books) {}

  void Do(const step::BeginRange& begin);
  void Do(const step::EndRange& end);
  void Do(const step::EndForeignRange&);

  // Ends this thread's.
  void EndAll();

  struct Open {
    RangeKind kind;
    int entry;
    std::unique_ptr<Range> own;
    std::uint64_t nvtx_id;
  };
  // A range that the caller keeps, out of the reach of other steps.
  Open Begin(const step::BeginRange& begin);
  void End(Open range);

 private:
  struct Token {
    RangeToken token;
    int entry = -1;
  };

  Bookkeeper& books_;
  std::array<std::vector<Open>, kThreadCount> open_;
  std::mutex mutex_;  // for the tokens, which racing threads share
  std::array<Token, kThreadCount> latest_;
};

}  // namespace gpuprof::generator
