// What a subcommand is. Only main.cc sees the argument parser, which is slow to compile.
#pragma once

#include <gpuprof/status.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gpuprof::impl {

enum ExitCode { kSuccess = 0, kFailed = 1, kMistake = 2, kInconclusive = 3 };

// `names` is like "-o,--output". A name without dashes is a required positional argument.
class Flags {
 public:
  virtual ~Flags() = default;
  virtual void Text(const std::string& names, const std::string& value_name, std::string& value,
                    const std::string& help) = 0;
  // The value may be left out, and is then "".
  virtual void OptionalText(const std::string& names, const std::string& value_name,
                            std::optional<std::string>& value, const std::string& help) = 0;
  virtual void List(const std::string& names, const std::string& value_name,
                    std::vector<std::string>& values, const std::string& help) = 0;
  virtual void Switch(const std::string& names, bool& value, const std::string& help) = 0;
  // Everything from "--", or from the first word that is not an option.
  virtual void Rest(std::vector<std::string>& words) = 0;
  virtual void Footer(const std::string& text) = 0;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void Define(Flags& flags) = 0;
  virtual int Run() = 0;
  // Reports a mistake and returns kMistake. It stands in for Run if the flags are wrong.
  virtual int Refuse(const Status& mistake);
};

using CommandFactory = std::unique_ptr<Command>();
CommandFactory MakeCheck, MakeDiff, MakeDoctor, MakeDump, MakeExport, MakeRun, MakeSnapshot,
    MakeStats, MakeTimeline, MakeTop;

}  // namespace gpuprof::impl
