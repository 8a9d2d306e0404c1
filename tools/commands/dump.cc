#include <iostream>

#include "lib/convert/json_lines.h"
#include "tools/common.h"

namespace gpuprof::impl {
namespace {

class Dump final : public Command {
 public:
  void Define(Flags& flags) override {
    input_.Define(flags);
    filter_.Define(flags);
    flags.Footer(
        "Each line has a \"type\". The lines of type \"coverage\" come first, and say what is "
        "missing.");
  }

  int Run() override {
    const Result<Filter> filter = filter_.Parse();
    if (!filter.ok()) return Fail(filter.status());
    const Result<Trace> trace = input_.Load();
    if (!trace.ok()) return Fail(trace.status());
    const Status status = WriteJsonLines(*trace, *filter, std::cout);
    return status.ok() ? kSuccess : Fail(status);
  }

 private:
  InputFlags input_;
  FilterFlags filter_;
};

}  // namespace

std::unique_ptr<Command> MakeDump() { return std::make_unique<Dump>(); }

}  // namespace gpuprof::impl
