#include "lib/expect/judge.h"

#include "absl/strings/str_cat.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

Truth Not(Truth truth) {
  if (truth == Truth::kUnknown) return truth;
  return truth == Truth::kTrue ? Truth::kFalse : Truth::kTrue;
}

const char* WordFor(Truth truth) {
  if (truth == Truth::kUnknown) return "INCONCLUSIVE";
  return truth == Truth::kTrue ? "PASSED" : "FAILED";
}

struct Walk {
  absl::FunctionRef<Outcome(const Claim&, Truth)> compare;
  bool single;
  std::string measured{};
  std::string detail{};
  Status mistake{};

  Truth Evaluate(const Claim& claim, Truth wanted) {
    if (claim.relation == Relation::kNot) return Not(Evaluate(claim.operands[0], Not(wanted)));
    if (!claim.operands.empty()) {
      // Every operand is judged, so that none can hide a mistake.
      Truth truth = claim.relation == Relation::kAnd ? Truth::kTrue : Truth::kFalse;
      for (const Claim& operand : claim.operands) {
        const Truth next = Evaluate(operand, wanted);
        truth = claim.relation == Relation::kAnd ? std::min(truth, next) : std::max(truth, next);
      }
      return truth;
    }
    const Outcome outcome = compare(claim, wanted);
    if (mistake.ok()) mistake = outcome.mistake;
    if (!outcome.mistake.ok()) return Truth::kUnknown;
    const std::string line = absl::StrCat(
        "  measured: ", single ? "" : TextOf(claim.query) + " is ", outcome.measured, "\n");
    measured += line + outcome.caution;
    detail += line + outcome.caution + outcome.detail;
    return outcome.truth;
  }
};

}  // namespace

std::string NoteLine(const std::string& note) { return Wrap(note, 100, "  note: ", "        "); }

Verdict Judge(const Claim& claim, absl::FunctionRef<Outcome(const Claim&, Truth)> compare) {
  return Guarded(
      [&] {
        Walk walk{compare, claim.operands.empty()};
        Truth truth = walk.Evaluate(claim, Truth::kTrue);
        if (!walk.mistake.ok()) {
          truth = Truth::kUnknown;
          walk.detail = Wrap(walk.mistake.ToString(), 100, "  ", "  ");
        }
        const char* word = walk.mistake.ok() ? WordFor(truth) : "ERROR";
        return internal::Access::Make<Verdict>(
            truth,
            absl::StrCat(word, ": ", TextOf(claim), "\n",
                         truth == Truth::kTrue ? walk.measured : walk.detail),
            walk.mistake);
      },
      [](const Status& failure) {
        return internal::Access::Make<Verdict>(Truth::kUnknown, failure.ToString(), Status());
      });
}

}  // namespace gpuprof::impl
