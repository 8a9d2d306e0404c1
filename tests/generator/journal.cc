#include "tests/generator/journal.h"

#include <cctype>
#include <filesystem>
#include <iterator>
#include <tuple>

namespace gpuprof::generator {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t FilesIn(const std::string& folder) {
  std::error_code absent;
  return std::distance(fs::directory_iterator(folder, absent), fs::directory_iterator());
}

std::string RestOfLine(std::istream& in) {
  std::string rest;
  in.ignore();
  std::getline(in, rest);
  return rest;
}

}  // namespace

void Journal::Begin(std::uint64_t seed) { file_ << "begin " << seed << '\n' << std::flush; }

void Journal::Fault(const std::string& kind) {
  file_ << "fault " << kind.substr(0, kind.find('\n')) << '\n' << std::flush;
}

void Journal::Finish(const Judgement& judgement, std::int64_t running_us, std::int64_t judging_us) {
  for (const Finding& finding : judgement.wrong) Fault(finding.kind);
  for (const auto& [cause, count] : judgement.undecided)
    file_ << "undecided " << count << ' ' << cause << '\n';
  file_ << "finish " << judgement.checks << ' ' << judgement.past_edge << ' ' << running_us << ' '
        << judging_us << '\n'
        << std::flush;
}

std::vector<Outcome> ReadJournal(const std::string& path) {
  std::vector<Outcome> outcomes;
  std::ifstream in(path);
  for (std::string word; in >> word;) {
    if (word == "begin") in >> outcomes.emplace_back().seed;
    if (outcomes.empty()) break;
    Outcome& outcome = outcomes.back();
    if (word == "fault") outcome.faults.push_back(RestOfLine(in));
    if (std::int64_t count = 0; word == "undecided" && in >> count)
      outcome.undecided[RestOfLine(in)] = count;
    if (word == "finish") {
      in >> outcome.checks >> outcome.past_edge >> outcome.running_us >> outcome.judging_us;
      outcome.finished = true;
    }
  }
  return outcomes;
}

std::string FolderOf(const std::string& folder, const std::string& kind) {
  std::string name;
  for (const char c : kind.substr(0, 80)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      name += c;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (!name.empty() && name.back() == '-') name.pop_back();
  return folder + "/" + name;
}

bool HasRoom(const std::string& folder, const std::string& kind) {
  constexpr int kMaxKinds = 40;
  constexpr int kMaxFiles = 6;
  const std::ptrdiff_t files = FilesIn(FolderOf(folder, kind));
  return files == 0 ? FilesIn(folder) < kMaxKinds : files < kMaxFiles;
}

void KeepEvidence(const std::string& folder, const std::string& name, const Finding& finding,
                  const std::string& background) {
  const std::string place = FolderOf(folder, finding.kind);
  std::error_code made_by_another;
  fs::create_directories(place, made_by_another);
  std::ofstream(place + "/" + name + ".txt") << finding.kind << "\n\n"
                                             << finding.text << '\n'
                                             << background;
  std::ignore = finding.trace.Save(place + "/" + name + ".gpuprof");  // some have none
}

}  // namespace gpuprof::generator
