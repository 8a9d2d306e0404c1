#include "tests/generator/jobs.h"

#include <execinfo.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "tests/generator/interpreter.h"
#include "tests/generator/journal.h"
#include "tests/generator/shrink.h"

namespace gpuprof::generator {
namespace {

int backtrace_file = -1;

void WriteBacktrace(int signal) {
  std::array<void*, 64> frames{};
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), backtrace_file);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void KeepBacktraces(const std::string& path) {
  void* frame = nullptr;
  backtrace(&frame, 1);  // the first call allocates
  backtrace_file = creat(path.c_str(), 0600);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGALRM}) std::signal(signal, WriteBacktrace);
}

std::string Background(const Program& program, const Ledger& ledger) {
  return absl::StrCat(TextOf(program), "\nLedger:\n", TextOf(ledger));
}

int ExitCodeOf(const std::exception& error) {
  const auto* cuda = dynamic_cast<const CudaError*>(&error);
  return cuda != nullptr && cuda->fault ? kGpuFaulted : kCallFailed;
}

void RunProgram(const Plan& plan, const Program& program, Backend& backend,
                const std::string& folder, Journal& journal) {
  const std::int64_t begin_ns = NowNs();
  const Ledger ledger = Interpret(program, backend, folder);
  const std::int64_t middle_ns = NowNs();
  const Judgement judgement = Judge(ledger, program.seed, folder);
  const auto keep = [&](const std::string& place, const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) {
      if (HasRoom(place, finding.kind))
        KeepEvidence(place, absl::StrCat(program.seed), finding, Background(program, ledger));
    }
  };
  keep(plan.WrongFolder(), judgement.wrong);
  if (LimitsOf(program.features).none()) keep(plan.UndecidedFolder(), judgement.doubts);
  journal.Finish(judgement, (middle_ns - begin_ns) / 1000, (NowNs() - middle_ns) / 1000);
}

// Whether the program has a finding of this kind. If so, it is the shortest yet, and is kept.
bool Reproduces(const Plan& plan, const Program& program, Backend& backend, const std::string& kind,
                const std::string& folder) {
  const Ledger ledger = Interpret(program, backend, folder);
  const Judgement judgement = Judge(ledger, program.seed, folder);
  const auto keep_same = [&](const std::string& place, const std::vector<Finding>& findings) {
    const auto same = std::find_if(findings.begin(), findings.end(),
                                   [&](const Finding& finding) { return finding.kind == kind; });
    if (same == findings.end()) return false;
    KeepEvidence(place, absl::StrCat(program.seed, "-shrunk"), *same, Background(program, ledger));
    return true;
  };
  return keep_same(plan.WrongFolder(), judgement.wrong) ||
         keep_same(plan.UndecidedFolder(), judgement.doubts);
}

bool ReproducesAfresh(const Plan& plan, const Program& program, const std::string& kind,
                      const std::string& folder) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(plan.watchdog_seconds);
    try {
      std::_Exit(Reproduces(plan, program, *plan.make_backend(), kind, folder) ? 0 : 1);
    } catch (const std::exception& error) {
      std::_Exit(ExitCodeOf(error));
    }
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status)) return false;
  if (WEXITSTATUS(status) == kGpuFaulted) throw CudaError("The GPU faulted.", true);
  return WEXITSTATUS(status) == 0;
}

}  // namespace

std::string JournalIn(const std::string& folder) { return folder + "/journal"; }

std::string BacktraceIn(const std::string& folder) { return folder + "/backtrace"; }

int RunPrograms(const Plan& plan, const std::vector<std::uint64_t>& seeds,
                const std::string& folder, Deadline deadline) {
  Journal journal(JournalIn(folder));
  KeepBacktraces(BacktraceIn(folder));
  std::unique_ptr<Backend> backend;
  for (const std::uint64_t seed : seeds) {
    if (std::chrono::steady_clock::now() >= deadline) break;
    journal.Begin(seed);
    alarm(plan.watchdog_seconds);
    try {
      if (!backend) backend = plan.make_backend();
      RunProgram(plan, Generate(seed, plan.mix), *backend, folder, journal);
    } catch (const std::exception& error) {
      journal.Fault(error.what());
      return ExitCodeOf(error);
    }
  }
  return 0;
}

int ShrinkProgram(const Plan& plan, std::uint64_t seed, const std::string& kind,
                  const std::string& folder, Deadline deadline) {
  const Program program = Generate(seed, plan.mix);
  std::unique_ptr<Backend> backend;
  const auto fails = [&](const Program& candidate) {
    alarm(plan.watchdog_seconds + 1);
    if (program.features[kLate]) return ReproducesAfresh(plan, candidate, kind, folder);
    if (!backend) backend = plan.make_backend();
    return Reproduces(plan, candidate, *backend, kind, folder);
  };
  try {
    Shrink(program, fails, deadline);
  } catch (const std::exception& error) {
    return ExitCodeOf(error);
  }
  return 0;
}

}  // namespace gpuprof::generator
