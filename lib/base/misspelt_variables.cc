#include "lib/base/misspelt_variables.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cstdio>
#include <iterator>
#include <string_view>

#include "lib/base/environment.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

constexpr std::string_view kVariablePrefix = "GPUPROF_";

// Build scripts and module systems name an installation with these, as ./dev does a build.
constexpr std::string_view kInstallationWords[] = {
    "BIN",           "BUILD", "CMAKE_ARGS", "DIR", "HOME",    "INCLUDE", "LIB", "PATH",   "PREFIX",
    "REQUIRE_TOOLS", "ROOT",  "SOURCE",     "TAG", "TARGETS", "TOOLS",   "URL", "VERSION"};

bool IsNoOption(std::string_view word) {
  // GPUPROF_BUILD_DIR is one too.
  const auto begins = [&](std::string_view first) {
    return word == first || StartsWith(word, std::string(first) + "_");
  };
  return begins("INTERNAL") ||
         std::any_of(std::begin(kInstallationWords), std::end(kInstallationWords), begins);
}

std::string InCapitals(std::string_view text) {
  std::string capitals(text);
  for (char& c : capitals) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return capitals;
}

// By what follows the prefix, which would otherwise make every name near to every other.
std::string SuggestVariable(std::string_view word, const std::vector<std::string>& known) {
  std::vector<std::string> words;
  for (const std::string& name : known) {
    if (StartsWith(name, kVariablePrefix)) words.push_back(name.substr(kVariablePrefix.size()));
  }
  std::string hint = Suggest(word, words);
  return hint.empty() ? hint : " " + hint.insert(hint.find('"') + 1, kVariablePrefix);
}

}  // namespace

std::vector<std::string> MisspeltVariableWarnings(const char* const* environment,
                                                  std::vector<std::string> options) {
  options.insert(options.end(), {kReadLimitVariable, kRequireGpuVariable, kUpdateBaselineVariable,
                                 kBaselineFolderVariable});
  std::vector<std::string> warnings;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const std::string_view name = entry.substr(0, entry.find('='));
    const std::string capitals = InCapitals(name);
    const bool has_value = entry.size() > name.size() + 1;
    if (!has_value || !StartsWith(capitals, kVariablePrefix)) continue;
    const std::string word = capitals.substr(kVariablePrefix.size());
    if (IsNoOption(word) || std::count(options.begin(), options.end(), name) > 0) continue;
    warnings.push_back(Printable(name) + " is not one of gpuprof's variables, and is ignored." +
                       SuggestVariable(word, options));
  }
  return warnings;
}

void WarnOfMisspeltVariables(std::vector<std::string> (*options)()) {
  static std::atomic<bool> warned{false};
  // `gpuprof run` has said it once for all its processes.
  if (warned.exchange(true) || !Env(kRunLogVariable).empty()) return;
  for (const std::string& warning : MisspeltVariableWarnings(environ, options()))
    std::fprintf(stderr, "gpuprof: %s\n", warning.c_str());
}

}  // namespace gpuprof::impl
