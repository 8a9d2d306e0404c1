#include <CLI/CLI.hpp>
#include <algorithm>
#include <iomanip>
#include <iostream>

#include "absl/strings/ascii.h"
#include "lib/base/guard.h"
#include "lib/base/misspelt_variables.h"
#include "lib/base/text.h"
#include "lib/format/schema.h"
#include "lib/record/session/option_variables.h"
#include "tools/command.h"
#include "tools/common.h"
#include "tools/early_exit.h"

namespace gpuprof::impl {
namespace {

struct Entry {
  const char* name;
  const char* summary;
  CommandFactory* make;  // null if this build lacks it
};

#ifdef GPUPROF_HAS_RECORDER
#define GPUPROF_IF_RECORDER(factory) factory
#else
#define GPUPROF_IF_RECORDER(factory) nullptr
#endif

constexpr Entry kCommands[] = {
    {"run", "Profile a program that was never linked with gpuprof", GPUPROF_IF_RECORDER(MakeRun)},
    {"snapshot", "Fetch the flight recording of a running process",
     GPUPROF_IF_RECORDER(MakeSnapshot)},
    {"top", "Show live tables of a running process", GPUPROF_IF_RECORDER(MakeTop)},
    {"stats", "Print a summary or reports of traces", MakeStats},
    {"timeline", "Draw a trace in the terminal", MakeTimeline},
    {"check", "Test a trace against expectations", MakeCheck},
    {"diff", "Show what changed between two traces", MakeDiff},
    {"export", "Convert traces for Perfetto, Chrome, SQL or gpuprof", MakeExport},
    {"dump", "Print every record as JSON Lines", MakeDump},
    {"doctor", "Find out whether profiling works here", GPUPROF_IF_RECORDER(MakeDoctor)},
};

// What stands for no value, since an empty one is a mistake. No argument can hold a NUL.
constexpr std::string_view kLeftOut("\0", 1);

class CliFlags final : public Flags {
 public:
  explicit CliFlags(CLI::App& app) : app_(app) {}

  void Text(const std::string& names, const std::string& value_name, std::string& value,
            const std::string& help) override {
    CLI::Option* option = app_.add_option(names, value, help);
    texts_.emplace_back(option, &value);
    option->type_name(value_name)->required(names[0] != '-');
    with_values_.push_back(option);
  }
  void OptionalText(const std::string& names, const std::string& value_name,
                    std::optional<std::string>& value, const std::string& help) override {
    const std::string left_out(kLeftOut);
    CLI::Option* option = app_.add_option(
        names,
        [&value, left_out](const CLI::results_t& words) {
          value = words.back() == left_out ? "" : words.back();
          return true;
        },
        help);
    option->option_text("[" + value_name + "]")->expected(0, 1)->default_str(left_out);
    with_values_.push_back(option);
  }
  void List(const std::string& names, const std::string& value_name,
            std::vector<std::string>& values, const std::string& help) override {
    const bool positional = names[0] != '-';
    // Not the vector overload, which would split "[a,b]" and take the words that follow.
    CLI::Option* option = app_.add_option(
        names,
        [&values](const CLI::results_t& words) {
          values = words;
          return true;
        },
        help);
    option->type_name(value_name)
        ->required(positional)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (positional) option->expected(1, -1)->allow_extra_args();
    with_values_.push_back(option);
  }
  void Switch(const std::string& names, bool& value, const std::string& help) override {
    app_.add_flag(names, value, help);
  }
  void Rest(std::vector<std::string>& words) override {
    app_.prefix_command();
    rest_ = &words;
  }
  void Footer(const std::string& text) override { app_.footer(text); }

  // Fills in the values. Throws CLI::Success if help was asked for.
  Status Parse(std::vector<std::string> words) {
    const auto dashes =
        rest_ != nullptr ? std::find(words.begin(), words.end(), "--") : words.end();
    const std::vector<std::string> from_dashes(dashes, words.end());
    words.erase(dashes, words.end());
    if (rest_ != nullptr) KeepProgramFromOptionalValue(words, !from_dashes.empty());
    std::reverse(words.begin(), words.end());  // as CLI11 takes them
    try {
      app_.parse(words);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) throw;
      // Some releases of CLI11 store no value once they find a mistake, and Refuse needs them.
      for (const auto& [option, value] : texts_) {
        if (!option->results().empty()) *value = option->results().back();
      }
      return Mistake(Printable(error.what()) + ".");
    }
    if (Status filled = CheckNoneEmpty(); !filled.ok()) return filled;
    return rest_ != nullptr ? TakeRest(from_dashes) : Status();
  }

 private:
  [[nodiscard]] Status Mistake(const std::string& cause) const {
    return {StatusCode::kInvalidArgument, cause, "See `" + app_.get_name() + " --help`."};
  }

  // In `--gpu-metrics ./program`, the second word is no value. It is one if it begins with a digit,
  // or if "--" follows it.
  void KeepProgramFromOptionalValue(std::vector<std::string>& words, bool before_dashes) const {
    for (std::size_t i = 0; i + 1 < words.size() && StartsWith(words[i], "-"); ++i) {
      const auto named = [&](const CLI::Option* option) { return option->check_name(words[i]); };
      const auto option = std::find_if(with_values_.begin(), with_values_.end(), named);
      if (option == with_values_.end()) continue;
      const auto next = words.begin() + static_cast<std::ptrdiff_t>(++i);
      const bool last = before_dashes && next + 1 == words.end() && !StartsWith(*next, "-");
      const bool is_value = last || next->empty() || absl::ascii_isdigit(next->front());
      if ((*option)->get_expected_min() == 0 && !is_value) words.emplace(next, kLeftOut);
    }
  }

  // An empty value is most often a script's unset variable. To take it for an absent flag would
  // turn off a threshold or a filter in silence.
  [[nodiscard]] Status CheckNoneEmpty() const {
    for (const CLI::Option* option : with_values_) {
      const CLI::results_t& values = option->results();
      if (std::find(values.begin(), values.end(), "") == values.end()) continue;
      return {StatusCode::kInvalidArgument, option->get_name() + " cannot be empty.",
              "If a variable gives its value, check that it is set."};
    }
    return {};
  }

  Status TakeRest(const std::vector<std::string>& from_dashes) {
    *rest_ = app_.remaining();
    if (!rest_->empty() && StartsWith(rest_->front(), "-"))
      return Mistake("There is no option " + Quoted(rest_->front()) + ".");
    // Dashes that follow the program's name are the program's own.
    const bool skip_dashes = rest_->empty() && !from_dashes.empty();
    rest_->insert(rest_->end(), from_dashes.begin() + (skip_dashes ? 1 : 0), from_dashes.end());
    return {};
  }

  CLI::App& app_;
  std::vector<const CLI::Option*> with_values_;
  std::vector<std::pair<const CLI::Option*, std::string*>> texts_;
  std::vector<std::string>* rest_ = nullptr;
};

void PrintUsage(std::ostream& out) {
  out << "Usage: gpuprof COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Entry& entry : kCommands)
    out << "  " << std::left << std::setw(10) << entry.name << entry.summary << '\n';
  out << "\n`gpuprof COMMAND --help` tells more, and `gpuprof --version` gives the version.\n";
}

int RunCommand(const Entry& entry, std::vector<std::string> words) {
  if (entry.make == nullptr) {
    return Fail({StatusCode::kUnsupported, "This gpuprof was built without the recorder.",
                 "Build it where there is a CUDA toolkit, 12.1 or later."});
  }
  CLI::App app(entry.summary, std::string("gpuprof ") + entry.name);
  CliFlags flags(app);
  const std::unique_ptr<Command> command = entry.make();
  command->Define(flags);
  try {
    if (Status parsed = flags.Parse(std::move(words)); !parsed.ok()) return command->Refuse(parsed);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  }
  WarnOfMisspeltVariables(OptionVariables);
  // `run` must outlive its program and pass on its status, so only the library's estimates hold it.
  if (std::string_view(entry.name) != "run") HoldToReadLimit();
  const int code = command->Run();
  if (!std::cout.flush())
    return Fail({StatusCode::kFileError, "Cannot write to standard output.",
                 "Check that its disk has room."});
  return code;
}

int Main(const std::vector<std::string>& words) {
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    PrintUsage(words.empty() ? std::cerr : std::cout);
    return words.empty() ? kMistake : kSuccess;
  }
  if (words[0] == "--version") {
    std::cout << ProducerName() << '\n';
    return kSuccess;
  }
  std::vector<std::string> names;
  for (const Entry& entry : kCommands) {
    if (words[0] == entry.name) return RunCommand(entry, {words.begin() + 1, words.end()});
    names.emplace_back(entry.name);
  }
  const std::string hint = Suggest(words[0], names);
  return Fail({StatusCode::kInvalidArgument, "There is no command " + Quoted(words[0]) + ".",
               hint.empty() ? "See `gpuprof --help`." : hint});
}

}  // namespace
}  // namespace gpuprof::impl

int main(int argc, char** argv) {
  return gpuprof::impl::Guarded(
      [&] {
        return gpuprof::impl::Main({argv + 1, argv + argc});
      },
      gpuprof::impl::Fail);
}
