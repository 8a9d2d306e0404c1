// The C API's sessions, and their options.

#include <gpuprof/c.h>
#include <gpuprof/counters.h>
#include <gpuprof/session.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/text.h"
#include "lib/record/api/c_status.h"
#include "lib/record/session/option_variables.h"

struct gpuprof_session {
  std::optional<gpuprof::Session> live;
  gpuprof::Trace counted;  // what gpuprof_profile_counters gives in place of a live one
};

namespace gpuprof::impl {
namespace {

Status NullArgument(const char* function, const char* what) {
  return {StatusCode::kInvalidArgument, std::string(function) + " needs " + what + "."};
}

Status UnknownOption(const std::string& variable, const std::vector<std::string>& known) {
  // By what follows the prefix, which would otherwise make every name near to every other.
  constexpr std::string_view kPrefix = "GPUPROF_";
  const auto without_prefix = [&](const std::string& name) {
    return StartsWith(name, kPrefix) ? name.substr(kPrefix.size()) : name;
  };
  std::vector<std::string> words(known.size());
  std::transform(known.begin(), known.end(), words.begin(), without_prefix);
  std::string hint = Suggest(without_prefix(variable), words);
  if (!hint.empty()) hint.insert(hint.find('"') + 1, kPrefix);
  return {StatusCode::kInvalidArgument, "There is no option " + Quoted(variable) + ".",
          hint.empty() ? "The manual's page on recording lists them." : hint};
}

// Any row of the table of options can be set. Its value is checked when the Session starts.
Result<Options> OptionsFromList(const char* const* list) {
  const std::vector<std::string> known = OptionVariables();
  Options options;
  // The object is not const; only the way into it is.
  auto& values = const_cast<std::map<std::string, std::string>&>(internal::Access::Data(options));
  for (; list != nullptr && *list != nullptr; ++list) {
    const std::string entry = *list;
    const std::size_t equals = entry.find('=');
    const std::string variable = entry.substr(0, equals);
    if (std::find(known.begin(), known.end(), variable) == known.end())
      return UnknownOption(variable, known);
    if (equals == std::string::npos || equals + 1 == entry.size()) {
      return Status(StatusCode::kInvalidArgument, "The option " + variable + " has no value.",
                    "Give one, or leave the option out.");
    }
    values[variable] = entry.substr(equals + 1);
  }
  return options;
}

// Thrown from between the caller's function and ProfileCounters, and so through no frame of C's.
struct CountingGivenUp {};

Status CountInto(gpuprof_session& session, int (*fn)(void*), void* argument,
                 const Options& options) {
  const auto call = [&] {
    if (fn(argument) != 0) throw CountingGivenUp();
  };
  session.counted = ProfileCounters(call, options);
  return session.counted.status();
}

}  // namespace
}  // namespace gpuprof::impl

int gpuprof_session_start(const char* const* options, gpuprof_session** session) {
  using namespace gpuprof::impl;  // NOLINT(google-build-using-namespace)
  return CodeOf([&]() -> gpuprof::Status {
    if (session == nullptr) return NullArgument("gpuprof_session_start", "a place for the session");
    *session = nullptr;
    const auto parsed = OptionsFromList(options);
    if (!parsed.ok()) return parsed.status();
    *session = new gpuprof_session;
    return (*session)->live.emplace(*parsed).status();
  });
}

int gpuprof_session_stop(gpuprof_session* session) {
  return gpuprof::impl::CodeOf([&]() -> gpuprof::Status {
    if (session == nullptr) return gpuprof::impl::NullArgument("gpuprof_session_stop", "a session");
    return (session->live ? session->live->Stop() : session->counted).status();
  });
}

int gpuprof_session_save(const gpuprof_session* session, const char* path) {
  return gpuprof::impl::CodeOf([&] {
    if (session == nullptr || path == nullptr)
      return gpuprof::impl::NullArgument("gpuprof_session_save", "a session and a path");
    return (session->live ? session->live->Snapshot() : session->counted).Save(path);
  });
}

void gpuprof_session_free(gpuprof_session* session) { delete session; }

int gpuprof_profile_counters(int (*fn)(void*), void* argument, const char* const* options,
                             gpuprof_session** session) {
  using namespace gpuprof::impl;  // NOLINT(google-build-using-namespace)
  return CodeOf([&]() -> gpuprof::Status {
    if (session != nullptr) *session = nullptr;
    if (fn == nullptr || session == nullptr)
      return NullArgument("gpuprof_profile_counters", "a function and a place for the session");
    const auto parsed = OptionsFromList(options);
    if (!parsed.ok()) return parsed.status();
    auto made = std::make_unique<gpuprof_session>();
    try {
      gpuprof::Status status = CountInto(*made, fn, argument, *parsed);
      *session = made.release();
      return status;
    } catch (const CountingGivenUp&) {
      return {gpuprof::StatusCode::kFailedPrecondition,
              "The function failed, so nothing was counted."};
    }
  });
}
