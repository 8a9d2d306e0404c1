#include "tests/generator/oracle.h"

#include <gpuprof/expect.h>
#include <gpuprof/summary.h>

#include <cctype>
#include <set>
#include <sstream>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lib/convert/export.h"
#include "lib/convert/import.h"
#include "lib/expect/vocabulary.h"
#include "tests/generator/questions.h"

namespace gpuprof::generator {
namespace {

using absl::StrCat;

template <class T>
std::string Printed(const T& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

Result<Trace> SaveAndLoad(const Trace& trace, const std::string& folder) {
  const std::string path = folder + "/saved.gpuprof";
  if (Status saved = trace.Save(path); !saved.ok()) return saved;
  return Load({path});
}

Result<Trace> ExportAndImport(const Trace& trace, const std::string& folder) {
  const std::string path = folder + "/exported.sqlite";
  if (Status exported = impl::ExportTrace(trace, {}, path); !exported.ok()) return exported;
  return impl::LoadAnyTraces({path});
}

// The first gap that the verdict names, whatever its sources; or else its last note. A note's later
// lines are indented below it.
std::string ReasonOf(const Verdict& verdict) {
  if (!verdict.status().ok()) return verdict.status().cause();
  const std::string label = "  note: ";
  std::istringstream lines(
      absl::StrReplaceAll(Printed(verdict), {{"\n" + std::string(label.size(), ' '), " "}}));
  std::string reason = "No cause is given.";
  for (std::string line; std::getline(lines, line);) {
    if (!absl::StartsWith(line, label)) continue;
    reason = line.substr(label.size());
    for (const std::string_view state : {": partial. ", ": unavailable. ", ": off. "}) {
      if (const std::size_t at = reason.find(state); at != std::string::npos)
        return reason.substr(at + state.size());
    }
  }
  return reason;
}

// The opening words of the verdict's reason, without its numbers and quoted names.
std::string CauseOf(const Verdict& verdict) {
  constexpr std::size_t kLength = 110;
  std::istringstream words(ReasonOf(verdict));
  std::string cause;
  for (std::string word; cause.size() < kLength && words >> word;) {
    const bool varies = std::isdigit(static_cast<unsigned char>(word[0])) != 0 || word[0] == '"';
    absl::StrAppend(&cause, cause.empty() ? "" : " ", varies ? "_" : word);
  }
  return cause;
}

std::string ShapeOf(const Query& query) {
  const internal::Criteria& criteria = query.criteria;
  return StrCat(impl::SpecOf(query.subject).word, criteria.in.empty() ? "" : ".In",
                criteria.during.empty() ? "" : ".During", query.each ? ".Each" : "",
                query.each_by_time ? "During" : "", criteria.instances.empty() ? "" : ".Skip",
                criteria.thread ? ".OnThread" : "", query.unfreed ? ".Unfreed" : "",
                query.failed ? ".Failed" : "", criteria.memory ? ".Of" : "",
                criteria.stream ? ".OnStream" : "", ".", impl::SpecOf(query.quantity).word,
                query.divisor.empty() ? "" : " as a ratio");
}

std::string TruthText(const Question& question) {
  const std::string least = TextOf(question.truth.least);
  const std::string greatest = TextOf(question.truth.greatest);
  return least == greatest ? least : StrCat(least, " at the least, and ", greatest, " at the most");
}

class Oracle {
 public:
  void Examine(const Recording& recording, const char* form, const Result<Trace>& trace,
               const std::vector<Question>& questions) {
    const Exhibit exhibit{recording, form, *trace};
    if (!trace.ok()) {
      judgement_.wrong.push_back(
          {StrCat("no trace, ", form), trace.status().ToString(), recording.trace});
      return;
    }
    for (const Question& question : questions) {
      for (const Statement& statement : question.statements) Try(exhibit, question, statement);
      if (!question.query.each) TryMeasure(exhibit, question);
    }
  }

  Judgement Take() { return std::move(judgement_); }

 private:
  struct Exhibit {
    const Recording& recording;
    const char* form;
    const Trace& trace;
  };

  static Finding Describe(std::string kind, const Exhibit& exhibit, const Question& question,
                          const std::string& answer) {
    return {std::move(kind),
            StrCat("In ", exhibit.recording.title, ", ", exhibit.form, ", ",
                   impl::TextOf(question.query), " is truly ", TruthText(question), ". But:\n",
                   answer, "\nCoverage:\n", Printed(CoverageOf(exhibit.trace))),
            exhibit.recording.trace};
  }

  // One lost record breaks many checks, of which the first is the plainest.
  void Accuse(const Exhibit& exhibit, const Question& question, const char* fault,
              const std::string& answer) {
    if (!accused_.insert(question.query.subject).second) return;
    const std::string kind = StrCat(ShapeOf(question.query), " ", fault, ", ", exhibit.form);
    judgement_.wrong.push_back(Describe(kind, exhibit, question, answer));
  }

  void Try(const Exhibit& exhibit, const Question& question, const Statement& statement) {
    const Verdict verdict =
        Check(exhibit.trace, internal::Access::Make<Expectation>(statement.claim));
    if (statement.is_true ? verdict.failed() : verdict.passed())
      Accuse(exhibit, question, statement.fault, Printed(verdict));
    if (question.truth.past_edge) {
      ++judgement_.past_edge;
      return;
    }
    ++judgement_.checks;
    if (!verdict.inconclusive()) return;
    const std::string cause = CauseOf(verdict);
    if (judgement_.undecided[cause]++ == 0)
      judgement_.doubts.push_back(Describe(cause, exhibit, question, Printed(verdict)));
  }

  void TryMeasure(const Exhibit& exhibit, const Question& question) {
    constexpr double kRounding = 1e-9;
    const Measured<double> measured = internal::MeasureQuery(exhibit.trace, question.query);
    const Interval truth = question.truth.least;
    if (measured.at_least && *measured.at_least > truth.high * (1 + kRounding) + kRounding)
      Accuse(exhibit, question, "too high", StrCat("Measure gives at least ", *measured.at_least));
    if (measured.value && *measured.value < truth.low * (1 - kRounding))
      Accuse(exhibit, question, "too low", StrCat("Measure gives ", *measured.value));
  }

  Judgement judgement_;
  std::set<Subject> accused_;
};

}  // namespace

Judgement Judge(const Ledger& ledger, std::uint64_t seed, const std::string& folder) {
  if (std::string miscounts = Miscounts(ledger); !miscounts.empty()) {
    Judgement judgement;
    judgement.wrong.push_back({"the kernels contradict the ledger", std::move(miscounts), {}});
    return judgement;
  }
  Random random(seed);
  Oracle oracle;
  for (const Recording& recording : ledger.recordings) {
    const std::vector<Question> questions = Ask(ledger, recording, random);
    oracle.Examine(recording, "live", recording.trace, questions);
    oracle.Examine(recording, "saved", SaveAndLoad(recording.trace, folder), questions);
    oracle.Examine(recording, "exported", ExportAndImport(recording.trace, folder), questions);
  }
  return oracle.Take();
}

}  // namespace gpuprof::generator
