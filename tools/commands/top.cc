#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_replace.h"
#include "lib/base/environment.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/remote/live_target.h"
#include "lib/remote/top_screen.h"
#include "tools/common.h"

namespace gpuprof::impl {
namespace {

using std::chrono::nanoseconds;

Result<nanoseconds> ParseTopTime(const char* flag, const std::string& text, nanoseconds if_empty) {
  if (text.empty()) return if_empty;
  const nanoseconds time(ParseNanoseconds(text).value_or(0));
  if (time >= std::chrono::milliseconds(100) && time <= std::chrono::hours(24)) return time;
  return Status(StatusCode::kInvalidArgument,
                std::string(flag) + " cannot be " + Quoted(text) + ".",
                "Give a time from 100ms to 24h, such as 2s.");
}

// It changes none of the terminal's modes, so that Ctrl-C leaves nothing to undo.
class TopOutput {
 public:
  [[nodiscard]] bool redraws() const { return redraws_; }

  [[nodiscard]] ScreenSize size() const {
    ScreenSize size{TerminalWidth(STDOUT_FILENO), 0};
    winsize terminal{};
    if (!redraws_ || ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) != 0) return size;
    // Less the cursor's line, and the last column, which erasing the rest of a line would take.
    if (terminal.ws_row > 1) size.lines = terminal.ws_row - 1U;
    if (size.width > 1) --size.width;
    return size;
  }

  // Returns whether anybody still reads it.
  bool Show(const std::string& screen) {
    if (redraws_) {
      // Over the last screen, and not after clearing it, which would flicker.
      std::cout << (first_ ? "\033[H\033[2J" : "\033[H")
                << absl::StrReplaceAll(screen, {{"\n", "\033[K\n"}}) << "\033[J";
    } else {
      std::cout << (first_ ? "" : "\n") << screen;
    }
    first_ = false;
    return static_cast<bool>(std::cout.flush());
  }

 private:
  const bool redraws_ = isatty(STDOUT_FILENO) != 0 && Env("TERM") != "dumb";
  bool first_ = true;
};

class TopCommand final : public Command {
 public:
  void Define(Flags& flags) override {
    flags.Text("PID", "", pid_, "The process, or one that started it, such as `gpuprof run`");
    flags.Text("--interval", "TIME", interval_, "From one screen to the next; 2s by default");
    flags.Text("--last", "TIME", last_, "How far back each screen looks; by default the interval");
    flags.Text("-n,--screens", "N", screens_,
               "End after N screens; by default never on a terminal, and otherwise after one");
    flags.List("-r,--report", "A,B", reports_,
               "These reports of `gpuprof stats` instead of the usual tables; may be repeated");
    flags.Footer(
        "The process must be yours, and must have opted in: with `gpuprof run --keep-last 10s "
        "--live`, or\nwith SetKeepLast and SetLive. Ctrl-C ends the command, and not the process.");
  }

  int Run() override {
    const Status status = Watch();
    return status.ok() ? kSuccess : Fail(status);
  }

 private:
  [[nodiscard]] Status Watch() const {
    const Result<nanoseconds> interval =
        ParseTopTime("--interval", interval_, std::chrono::seconds(2));
    if (!interval.ok()) return interval.status();
    const Result<nanoseconds> last = ParseTopTime("--last", last_, *interval);
    const auto screens = ParseWholeFlag("--screens", screens_);
    const Result<std::vector<ReportRequest>> reports = ParseReports(reports_);
    for (const Status& status : {last.status(), screens.status(), reports.status()}) {
      if (!status.ok()) return status;
    }
    if (*screens == 0)
      return {StatusCode::kInvalidArgument, "--screens 0 would show nothing.", "Give 1 or more."};

    TopOutput output;
    const std::int64_t wanted = screens->value_or(output.redraws() ? INT64_MAX : 1);
    for (std::int64_t shown = 0;;) {
      const auto next = std::chrono::steady_clock::now() + *interval;
      const Result<std::string> screen = Draw(*last, *reports, output.size());
      if (!screen.ok()) return shown > 0 && SaysIfEnded() ? Status() : screen.status();
      if (!output.Show(*screen) || ++shown == wanted) return {};
      std::this_thread::sleep_until(next);
    }
  }

  // The processes are looked for anew, since a launcher's workers come and go.
  [[nodiscard]] Result<std::string> Draw(nanoseconds last,
                                         const std::vector<ReportRequest>& reports,
                                         const ScreenSize& size) const {
    const Result<LiveTarget> target = LiveTarget::Find(pid_);
    if (!target.ok()) return target.status();
    const Result<Trace> trace = target->Fetch(last);
    if (!trace.ok()) return trace.status();
    return TopScreen(*trace, target->Label(), reports, size);
  }

  // The end of what is being watched is no mistake.
  [[nodiscard]] bool SaysIfEnded() const {
    if (LiveTarget::Find(pid_).ok()) return false;
    std::cerr << "gpuprof: The recording has ended.\n";
    return true;
  }

  std::string pid_, interval_, last_, screens_;
  std::vector<std::string> reports_;
};

}  // namespace

std::unique_ptr<Command> MakeTop() { return std::make_unique<TopCommand>(); }

}  // namespace gpuprof::impl
