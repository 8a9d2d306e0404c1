#include "lib/record/session/config.h"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <sstream>

#include "lib/base/environment.h"
#include "lib/base/misspelt_variables.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/record/session/option_table.h"
#include "lib/record/session/option_variables.h"

namespace gpuprof::impl {
namespace {

std::string Lower(std::string text) {
  text.erase(0, text.find_first_not_of(" \t"));
  text.erase(text.find_last_not_of(" \t\r") + 1);
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

template <class Mode>
std::optional<Mode> ParseMode(const std::string& text) {
  if (Lower(text) == "all") return Mode::kAll;
  const std::optional<bool> on = Lower(text) == "default" ? true : ParseSwitch(text);
  if (!on) return std::nullopt;
  return *on ? Mode::kDefault : Mode::kOff;
}

std::optional<std::chrono::nanoseconds> ParseTime(const std::string& text) {
  const std::optional<std::int64_t> ns = ParseNanoseconds(text);
  return ns ? std::optional(std::chrono::nanoseconds(*ns)) : std::nullopt;
}

std::optional<std::chrono::nanoseconds> ParseSamplingInterval(const std::string& text) {
  using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
  if (const std::optional<bool> on = ParseSwitch(text)) return *on ? 1ms : 0ms;
  const std::optional<std::chrono::nanoseconds> interval = ParseTime(text);
  const bool usable = interval && (*interval == 0ns || (*interval >= 1us && *interval <= 1s));
  return usable ? interval : std::nullopt;
}

class OptionReader {
 public:
  explicit OptionReader(const Options& options) : values_(internal::Access::Data(options)) {}

  [[nodiscard]] std::string Text(const OptionRow& row) const {
    std::string value = Env(row.variable);
    const auto set = values_.find(row.variable);
    return value.empty() && set != values_.end() ? set->second : value;
  }

  template <class T, class Parse>
  void Read(const OptionRow& row, T& out, Parse parse) {
    const std::string text = Text(row);
    if (text.empty()) return;
    if (const auto value = parse(text)) {
      out = *value;
    } else {
      Fail(std::string(row.variable) + " cannot be " + Quoted(text) + ".",
           std::string("Give ") + row.expected + ".");
    }
  }

  void Fail(const std::string& cause, const std::string& remedy) {
    if (status_.ok()) status_ = {StatusCode::kInvalidArgument, cause, remedy};
  }
  [[nodiscard]] const Status& status() const { return status_; }

 private:
  const std::map<std::string, std::string>& values_;
  Status status_;
};

void ReadCapture(OptionReader& in, Config& config) {
  const auto parse_trigger = [&](const std::string& text) -> std::optional<CaptureRules::Trigger> {
    if (text == "cuda-profiler-api") return CaptureRules::Trigger::kProfilerApi;
    if (!StartsWith(text, "range:") || text == "range:") return std::nullopt;
    config.capture.trigger_range = text.substr(text.find(':') + 1);
    return CaptureRules::Trigger::kRange;
  };
  in.Read(option::kCapture, config.capture.trigger, parse_trigger);
  in.Read(option::kSkip, config.capture.skip, ParseCount);
  in.Read(option::kCount, config.capture.count, ParseCount);
  in.Read(option::kDelay, config.capture.delay, ParseTime);
  in.Read(option::kDuration, config.capture.duration, ParseTime);
  in.Read(option::kKeepLast, config.keep_last, ParseTime);
  if (config.capture.trigger == CaptureRules::Trigger::kNone &&
      (config.capture.skip != 0 || config.capture.count)) {
    in.Fail("GPUPROF_SKIP and GPUPROF_COUNT count triggers, and there are none.",
            "Set GPUPROF_CAPTURE (--capture) too.");
  }
  if (config.capture.trigger != CaptureRules::Trigger::kNone && config.keep_last) {
    in.Fail("GPUPROF_KEEP_LAST and GPUPROF_CAPTURE each choose what to keep.", "Set only one.");
  }
}

void ReadPeriod(OptionReader& in, CaptureRules& rules) {
  const std::optional<std::int64_t> triggers = ParseCount(in.Text(option::kEvery));
  if (triggers.value_or(0) > 0) {
    rules.every_triggers = triggers;
    return;
  }
  in.Read(option::kEvery, rules.every_time, [](const std::string& text) {
    const std::optional<std::chrono::nanoseconds> time = ParseTime(text);
    return time && time->count() > 0 ? time : std::nullopt;
  });
}

void CheckTimedWindows(OptionReader& in, CaptureRules& rules) {
  if (rules.every_triggers) {
    return in.Fail("GPUPROF_EVERY (--every) without a unit counts triggers, and there are none.",
                   "Give a time such as 30s, or set GPUPROF_CAPTURE (--capture) too.");
  }
  if (!rules.duration) rules.duration = std::chrono::milliseconds(100);
  if (rules.duration->count() > 0 && rules.duration < rules.every_time) return;
  in.Fail(
      "GPUPROF_DURATION (--duration), which is 100ms by default, must be above 0 and shorter "
      "than GPUPROF_EVERY (--every).",
      "Give, for example, --every 30s --duration 100ms.");
}

void CheckTriggeredWindows(OptionReader& in, CaptureRules& rules) {
  if (!rules.count) rules.count = 1;
  if (rules.trigger == CaptureRules::Trigger::kProfilerApi) {
    in.Fail(
        "GPUPROF_EVERY (--every) cannot follow cudaProfilerStart, which goes unheard while "
        "gpuprof is detached.",
        "Follow a range, with GPUPROF_CAPTURE=range:NAME.");
  } else if (rules.duration) {
    in.Fail(
        "GPUPROF_DURATION (--duration) and GPUPROF_CAPTURE (--capture) each say how long a "
        "sampled window lasts.",
        "Set only one. GPUPROF_COUNT (--count) says how many ranges a window holds.");
  } else if (*rules.count == 0 || *rules.count >= rules.every_triggers.value_or(INT64_MAX)) {
    in.Fail(
        "GPUPROF_COUNT (--count), which is 1 by default, must be above 0 and less than "
        "GPUPROF_EVERY (--every).",
        "Give, for example, --count 3 --every 1000.");
  }
}

void ReadSampling(OptionReader& in, Config& config) {
  CaptureRules& rules = config.capture;
  ReadPeriod(in, rules);
  in.Read(option::kMaxStall, config.max_stall, ParseTime);
  in.Read(option::kMaxSize, config.max_size, [](const std::string& text) {
    constexpr std::int64_t kLeastBytes = 64 << 10;
    const std::optional<std::int64_t> bytes = ParseBytes(text);
    return bytes >= kLeastBytes ? std::optional<std::uint64_t>(*bytes) : std::nullopt;
  });
  const bool triggered = rules.trigger != CaptureRules::Trigger::kNone;
  if (config.max_size && !triggered && !rules.sampled()) {
    in.Fail("GPUPROF_MAX_SIZE (--max-size) rotates files between windows, and there is only one.",
            "Set GPUPROF_EVERY (--every) or GPUPROF_CAPTURE (--capture) too, or keep the end of "
            "the run with GPUPROF_KEEP_LAST (--keep-last).");
  }
  if (!rules.sampled()) return;
  // The counters would keep it from detaching.
  if (in.Text(option::kUm).empty()) config.settings.choice.um = false;
  if (config.keep_last)
    in.Fail("GPUPROF_KEEP_LAST and GPUPROF_EVERY each choose what to keep.", "Set only one.");
  if (triggered) return CheckTriggeredWindows(in, rules);
  CheckTimedWindows(in, rules);
}

std::string NamesOfOption(const OptionRow& row) {
  return std::string(row.variable) + " (" + row.flag + ")";
}

void CheckSaveRules(OptionReader& in, const Config& config) {
  // A record can take a quarter of a second to be looked at, and must still be there then.
  if (config.keep_last < std::chrono::seconds(1)) {
    in.Fail(NamesOfOption(option::kSaveOn) +
                " saves a flight recorder, which must keep at least a second.",
            "Set " + NamesOfOption(option::kKeepLast) + " to 1s or more.");
  }
  if (config.saves.rules.failed_call && config.settings.choice.api == ApiTracing::kOff) {
    in.Fail(
        "The rule failed-call cannot see calls while " + NamesOfOption(option::kApi) + " is off.",
        "Set only one.");
  }
}

void ReadOutlets(OptionReader& in, Config& config) {
  SaveSettings& saves = config.saves;
  in.Read(option::kLive, config.live, ParseSwitch);
  in.Read(option::kSaveOn, saves.rules, ParseSaveRules);
  in.Read(option::kSaveInterval, saves.interval, ParseTime);
  in.Read(option::kSaveCap, saves.cap, ParseBytes);
  if (const std::string folder = in.Text(option::kSaveDir); !folder.empty()) saves.folder = folder;
  if (config.live && !config.keep_last) {
    in.Fail(NamesOfOption(option::kLive) + " offers a flight recording, and there is none.",
            "Set " + NamesOfOption(option::kKeepLast) + " too, such as to 10s.");
  }
  if (saves.rules.any()) return CheckSaveRules(in, config);
  for (const OptionRow& row : {option::kSaveDir, option::kSaveInterval, option::kSaveCap}) {
    if (in.Text(row).empty()) continue;
    in.Fail(NamesOfOption(row) + " is for the saves that rules make, and there is no rule.",
            "Set " + NamesOfOption(option::kSaveOn) + " too.");
  }
}

// Their sampling cannot safely be stopped, and its samples have no times.
void ReadHotLines(OptionReader& in, Config& config) {
  in.Read(option::kHotLines, config.settings.hot_lines, ParseSwitch);
  if (!config.settings.hot_lines) return;
  const auto refuse = [&](bool asked, const OptionRow& row, const char* why) {
    if (!asked) return;
    in.Fail(std::string("GPUPROF_HOT_LINES (--hot-lines) does not go with ") + row.variable + " (" +
                row.flag + "): " + why,
            "Set only one.");
  };
  constexpr char kWholeRun[] = "its samples have no times, and so cannot be kept for a part.";
  refuse(config.settings.choice.metrics_interval.count() != 0, option::kGpuMetrics,
         "the GPU's counters serve one at a time.");
  refuse(config.detach, option::kDetach, "ending its sampling can hang the process.");
  refuse(config.capture.sampled(), option::kEvery, kWholeRun);
  refuse(config.capture.trigger != CaptureRules::Trigger::kNone, option::kCapture, kWholeRun);
  refuse(config.capture.delay.has_value(), option::kDelay, kWholeRun);
  refuse(config.capture.duration.has_value(), option::kDuration, kWholeRun);
  refuse(config.keep_last.has_value(), option::kKeepLast, kWholeRun);
}

std::vector<std::string> SplitNames(std::string text) {
  std::replace(text.begin(), text.end(), ',', ' ');
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), std::istream_iterator<std::string>()};
}

}  // namespace

Result<Config> ReadConfig(const Options& options) {
  OptionReader in(options);
  bool enabled = true;
  in.Read(option::kEnabled, enabled, ParseSwitch);
  if (!enabled)
    return Status(StatusCode::kDisabled, "GPUPROF=0 turns recording off.", "Unset it to record.");
  WarnOfMisspeltVariables(OptionVariables);

  Config config;
  in.Read(option::kUm, config.settings.choice.um, ParseSwitch);
  in.Read(option::kApi, config.settings.choice.api, ParseMode<ApiTracing>);
  in.Read(option::kCallSites, config.settings.choice.call_sites, ParseMode<CallSiteTracing>);
  in.Read(option::kOsrt, config.settings.choice.os_calls, ParseSwitch);
  in.Read(option::kGpuMetrics, config.settings.choice.metrics_interval, ParseSamplingInterval);
  in.Read(option::kOverwrite, config.overwrite, ParseSwitch);
  in.Read(option::kDetach, config.detach, ParseSwitch);
  in.Read(option::kMemoryCap, config.settings.memory_cap, ParseBytes);
  in.Read(option::kDeadline, config.deadline, ParseTime);
  config.settings.choice.kernel_glob = in.Text(option::kKernel);
  config.settings.choice.nvtx_markers =
      StartsWith(FileName(Env(kNvtxInjectionVariable)), "libcupti");
  config.settings.cupti_path = in.Text(option::kCupti);
  config.output = in.Text(option::kOutput);
  config.counters = SplitNames(in.Text(option::kCounters));
  in.Read(option::kFlops, config.flops, ParseSwitch);
  in.Read(option::kKeepCounters, config.keep_counters, ParseSwitch);
  ReadCapture(in, config);
  ReadSampling(in, config);
  ReadHotLines(in, config);
  ReadOutlets(in, config);
  if (!in.status().ok()) return in.status();
  return config;
}

}  // namespace gpuprof::impl
