#include "tests/generator/campaign.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/generator/jobs.h"
#include "tests/generator/tally.h"

namespace gpuprof::generator {
namespace {

namespace fs = std::filesystem;
using Seeds = std::vector<std::uint64_t>;

Deadline After(unsigned seconds) {
  return std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
}

// In memory if possible, since every Save and export waits for its disk.
fs::path ScratchPlace() {
  const bool in_memory = std::getenv("TMPDIR") == nullptr && access("/dev/shm", W_OK) == 0;
  return in_memory ? "/dev/shm" : fs::temp_directory_path();
}

// Child processes, each with a scratch folder of its own.
class Pool {
 public:
  struct Job {
    std::function<int(const std::string& folder)> run;  // in the child
    std::function<void(const std::string& folder, int status)> ended;
  };

  void Add(Job job) { waiting_.push_back(std::move(job)); }
  [[nodiscard]] bool gpu_faulted() const { return gpu_faulted_; }

  // Begins no job after the deadline. A fault of the GPU, which others may share, ends them all.
  void Run(unsigned at_once, Deadline deadline) {
    while (!waiting_.empty() || !running_.empty()) {
      if (gpu_faulted_ || std::chrono::steady_clock::now() >= deadline) waiting_.clear();
      if (!waiting_.empty() && running_.size() < at_once) {
        Begin();
      } else if (!running_.empty()) {
        Reap();
      }
    }
  }

 private:
  void Begin() {
    std::string folder = ScratchPlace() / "generated-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), folder);
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child == 0) std::exit(waiting_.front().run(folder));
    running_[child] = {std::move(waiting_.front()), folder};
    waiting_.pop_front();
  }

  void Reap() {
    int status = 0;
    const auto child = running_.extract(wait(&status));
    if (child.empty()) return;
    const auto& [job, folder] = child.mapped();
    if (WIFEXITED(status) && WEXITSTATUS(status) == kGpuFaulted) {
      gpu_faulted_ = true;
      for (const auto& [other, unused] : running_) kill(other, SIGTERM);
    }
    job.ended(folder, status);
    fs::remove_all(folder);
  }

  std::deque<Job> waiting_;
  std::map<pid_t, std::pair<Job, std::string>> running_;
  bool gpu_faulted_ = false;
};

// The seeds of each process. A late program must be the first in its own.
std::vector<Seeds> Batches(const Plan& plan) {
  std::vector<Seeds> batches;
  std::map<std::uint64_t, std::size_t> batch_of_group;
  for (std::uint64_t i = 0; i < plan.count; ++i) {
    const std::uint64_t seed = plan.first_seed + i;
    const std::uint64_t group = GroupOf(seed);
    if (batch_of_group.count(group) == 0 || FeaturesOf(seed, plan.mix)[kLate]) {
      batch_of_group[group] = batches.size();
      batches.emplace_back();
    }
    batches[batch_of_group[group]].push_back(seed);
  }
  return batches;
}

std::string HowItEnded(int status) {
  if (WIFEXITED(status)) return absl::StrCat("the process exited with ", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return "the watchdog ended the process";
  return absl::StrCat("the process died: ", strsignal(WTERMSIG(status)));
}

class Campaign {
 public:
  explicit Campaign(const Plan& plan) : plan_(plan), tally_(plan) {}

  const Tally& RunAll() {
    for (const Seeds& seeds : Batches(plan_)) Enqueue(seeds);
    pool_.Run(plan_.jobs, deadline_);
    return tally_;
  }

  // One program of each kind first, so that a common fault does not take the time of a rare one.
  void ShrinkFailures() {
    constexpr std::size_t kEachKind = 3;
    const Deadline deadline = After(plan_.shrink_seconds);
    for (std::size_t round = 0; round < kEachKind; ++round) {
      for (const auto* findings : {&wrong_, &undecided_}) {
        for (const auto& [kind, seeds] : *findings) {
          if (round < seeds.size()) EnqueueShrinking(seeds[round], kind, deadline);
        }
      }
    }
    pool_.Run(plan_.jobs, deadline);
  }

  [[nodiscard]] bool gpu_faulted() const { return pool_.gpu_faulted(); }

 private:
  void Enqueue(const Seeds& seeds) {
    pool_.Add(
        {[this, seeds](const std::string& folder) {
           return RunPrograms(plan_, seeds, folder, deadline_);
         },
         [this, seeds](const std::string& folder, int status) { Collect(seeds, folder, status); }});
  }

  void EnqueueShrinking(std::uint64_t seed, const std::string& kind, Deadline deadline) {
    pool_.Add({[this, seed, kind, deadline](const std::string& folder) {
                 return ShrinkProgram(plan_, seed, kind, folder, deadline);
               },
               [](const std::string&, int) {}});
  }

  void Collect(const Seeds& seeds, const std::string& folder, int status) {
    std::vector<Outcome> outcomes = ReadJournal(JournalIn(folder));
    const bool was_told_to_end =
        pool_.gpu_faulted() && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
    if (status != 0 && !was_told_to_end && !outcomes.empty()) {
      const auto next = seeds.begin() + static_cast<std::ptrdiff_t>(outcomes.size());
      ReportDeath(outcomes.back(), {seeds.begin(), next}, folder, status);
      if (next != seeds.end() && ++deaths_ <= kMaxRestarts) Enqueue({next, seeds.end()});
    }
    for (const Outcome& outcome : outcomes) {
      tally_.Add(outcome);
      if (!outcome.finished) continue;
      for (const std::string& kind : outcome.faults) {
        if (fs::exists(FolderOf(plan_.WrongFolder(), kind))) wrong_[kind].push_back(outcome.seed);
      }
      for (const auto& [cause, count] : outcome.undecided) {
        const std::string sample =
            absl::StrCat(FolderOf(plan_.UndecidedFolder(), cause), "/", outcome.seed, ".txt");
        if (fs::exists(sample)) undecided_[cause].push_back(outcome.seed);
      }
    }
  }

  void ReportDeath(Outcome& last, const Seeds& begun, const std::string& folder, int status) const {
    std::ostringstream backtrace;
    backtrace << std::ifstream(BacktraceIn(folder)).rdbuf();
    if (last.finished || last.faults.empty()) last.faults.push_back(HowItEnded(status));
    last.finished = false;
    const Finding finding{
        last.faults.back(),
        absl::StrCat("The process ran seeds ", absl::StrJoin(begun, " "), ".\n", backtrace.str()),
        {}};
    const std::string place = plan_.WrongFolder();
    if (HasRoom(place, finding.kind))
      KeepEvidence(place, absl::StrCat(last.seed), finding, TextOf(Generate(last.seed, plan_.mix)));
  }

  // After so many deaths, the seeds that a dead process leaves are not run.
  static constexpr int kMaxRestarts = 24;

  const Plan& plan_;
  Deadline deadline_ = After(plan_.seconds);
  Pool pool_;
  Tally tally_;
  std::map<std::string, Seeds> wrong_;
  std::map<std::string, Seeds> undecided_;
  int deaths_ = 0;
};

// NVTX reaches a linked gpuprof through the shared library, which lies there in a build and in a
// bundle.
bool RouteNvtx() {
  const fs::path library =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/gpuprof/libgpuprof.so";
  return fs::exists(library) && setenv("NVTX_INJECTION64_PATH", library.c_str(), 1) == 0;
}

}  // namespace

int RunCampaign(const Plan& plan, std::ostream& out) {
  if (plan.only_print) {
    for (std::uint64_t i = 0; i < plan.count; ++i)
      out << TextOf(Generate(plan.first_seed + i, plan.mix));
    return 0;
  }
  if (!RouteNvtx()) {
    out << "There is no ../lib/gpuprof/libgpuprof.so beside this program, and NVTX needs it.\n";
    return 2;
  }
  if (fs::exists(plan.out) && !fs::is_empty(plan.out)) {
    out << plan.out << " is not empty. Remove it, or give another folder with --out.\n";
    return 2;
  }
  out << std::flush;  // or each child would write it again
  Campaign campaign(plan);
  const Tally& tally = campaign.RunAll();
  out << tally.Text() << std::flush;
  if (!tally.Passed()) campaign.ShrinkFailures();
  if (campaign.gpu_faulted()) out << "The GPU faulted, so the run was ended.\n";
  return tally.Passed() ? 0 : 1;
}

}  // namespace gpuprof::generator
