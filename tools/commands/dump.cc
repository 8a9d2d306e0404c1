#include <iostream>
#include <string>
#include <vector>

#include "lib/convert/column_stream.h"
#include "lib/convert/import.h"
#include "lib/convert/json_lines.h"
#include "tools/common.h"

namespace gpuprof::impl {
namespace {

class Dump final : public Command {
 public:
  void Define(Flags& flags) override {
    input_.Define(flags);
    filter_.Define(flags);
    flags.List("--columns", "TABLE", tables_,
               "For the Python package alone: this table in binary, instead of JSON");
    flags.Footer(
        "Each line has a \"type\". The lines of type \"coverage\" come first, and say what is "
        "missing.");
  }

  int Run() override {
    const Result<Filter> filter = filter_.Parse();
    if (!filter.ok()) return Fail(filter.status());
    const Status status = tables_.empty() ? PrintLines(*filter) : PrintColumns(*filter);
    return status.ok() ? kSuccess : Fail(status);
  }

 private:
  [[nodiscard]] Status PrintLines(const Filter& filter) const {
    const Result<UnreadTrace> trace = input_.Open();
    return trace.ok() ? WriteJsonLines(*trace, filter, std::cout) : trace.status();
  }

  // Spark gives each file a task of its own. Each name ends in a NUL, which no path holds.
  [[nodiscard]] Status PrintFiles() const {
    const Result<std::vector<std::string>> files = ListAnyTraces(input_.paths);
    if (!files.ok()) return files.status();
    for (const std::string& file : *files) std::cout << file << '\0';
    return {};
  }

  [[nodiscard]] Status PrintColumns(const Filter& filter) const {
    if (tables_ == std::vector<std::string>{"files"}) return PrintFiles();
    WriteColumnSchemas(std::cout);
    // Spark asks for the schemas before it reads any trace.
    if (tables_ == std::vector<std::string>{"schemas"}) return {};
    if (Status known = CheckTableNames(tables_); !known.ok()) return known;
    const Result<UnreadTrace> trace = input_.Open();
    return trace.ok() ? WriteColumns(*trace, filter, tables_, std::cout) : trace.status();
  }

  InputFlags input_;
  FilterFlags filter_;
  std::vector<std::string> tables_;
};

}  // namespace

std::unique_ptr<Command> MakeDump() { return std::make_unique<Dump>(); }

}  // namespace gpuprof::impl
