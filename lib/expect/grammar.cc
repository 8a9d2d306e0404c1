#include "lib/expect/grammar.h"

#include <gpuprof/expect.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/expect/lexer.h"
#include "lib/expect/vocabulary.h"

namespace gpuprof::impl {
namespace {

constexpr int kMaxNesting = 32;

using Type = Token::Type;
using expect::Records;

// After the first error, every method does nothing.
class Parser {
 public:
  explicit Parser(std::string_view line) : lexer_(line), token_(lexer_.Next()) {}

  [[nodiscard]] bool blank() const { return token_.type == Type::kEnd; }
  [[nodiscard]] const Status& status() const { return status_; }

  Claim ParseLine() {
    Claim claim = ParseChain(Relation::kOr, 0);
    Take(";");
    if (!blank())
      Expected(token_.text == "," ? "a number without commas" : "the end of the line, && or ||");
    return claim;
  }

 private:
  Token Advance() { return std::exchange(token_, lexer_.Next()); }

  bool Take(std::string_view text) {
    if (!status_.ok() || (token_.type != Type::kSymbol && token_.type != Type::kWord) ||
        token_.text != text)
      return false;
    Advance();
    return true;
  }

  void Fail(std::size_t column, const std::string& cause, const std::string& remedy = {}) {
    if (status_.ok())
      status_ = {StatusCode::kInvalidArgument, absl::StrCat(column, ": ", cause), remedy};
  }

  void Expected(const std::string& what, const std::string& remedy = {}) {
    const std::string found = blank() ? "the end of the line"
                              : token_.type == Type::kUnclosedString
                                  ? "a string with no closing quote"
                                  : Quoted(token_.text);
    Fail(token_.column, absl::StrCat("expected ", what, ", but found ", found, "."), remedy);
  }

  void Require(std::string_view symbol) {
    if (!Take(symbol)) Expected(Quoted(symbol));
  }

  // Takes one of `specs`' words, or fails listing them after `others`.
  template <class Spec>
  const Spec& Choose(absl::Span<const Spec> specs, std::vector<std::string> others = {}) {
    for (const Spec& spec : specs) {
      if (Take(spec.word)) return spec;
      others.emplace_back(spec.word);
    }
    Expected("one of " + absl::StrJoin(others, ", "),
             token_.type == Type::kWord ? Suggest(token_.text, others) : "");
    return specs[0];
  }

  Claim ParseChain(Relation relation, int depth) {
    Claim chain{relation, {}, 0, {}};
    do {
      chain.operands.push_back(relation == Relation::kOr ? ParseChain(Relation::kAnd, depth)
                                                         : ParseTerm(depth));
    } while (Take(WordOf(relation)));
    return chain.operands.size() == 1 ? std::move(chain.operands[0]) : std::move(chain);
  }

  Claim ParseTerm(int depth) {
    if (depth > kMaxNesting)
      Fail(token_.column, absl::StrCat("brackets and ! nest more than ", kMaxNesting, " deep."));
    if (Take("!")) return {Relation::kNot, {}, 0, {ParseTerm(depth + 1)}};
    const bool bracketed_ratio = OpensBracketedRatio();
    if (!bracketed_ratio && Take("(")) {
      Claim inner = ParseChain(Relation::kOr, depth + 1);
      Require(")");
      return inner;
    }
    Claim claim;
    const std::size_t column = token_.column;
    if (bracketed_ratio) Require("(");
    claim.query = ParseQuery();
    while (Take("/")) claim.query.divisor.push_back(ParseQuery());
    if (bracketed_ratio) Require(")");
    if (const Status valid = Validate(claim.query); !valid.ok())
      Fail(column, valid.cause(), valid.remedy());
    claim.relation = ParseRelation();
    const std::size_t bound_column = token_.column;
    claim.bound = ParseBound(DimensionOf(claim.query));
    if (const Status valid = ValidateBound(claim); !valid.ok())
      Fail(bound_column, valid.cause(), valid.remedy());
    return claim;
  }

  // Whether the next bracket holds a ratio alone, and no comparison.
  [[nodiscard]] bool OpensBracketedRatio() const {
    Parser ahead = *this;
    if (!ahead.Take("(")) return false;
    ahead.ParseQuery();
    if (!ahead.Take("/")) return false;
    ahead.ParseQuery();
    return ahead.Take(")");
  }

  void SkipNamespaces() {
    while (Take("gpuprof") || Take("expect")) Require("::");
  }

  Records ParseSubject() {
    SkipNamespaces();
    const SubjectSpec& subject =
        Choose(Subjects().first(static_cast<std::size_t>(Subject::kTiming)));
    std::optional<std::string> name;
    std::optional<Direction> direction;
    Require("(");
    if (subject.argument == SubjectSpec::Argument::kGlob)
      name = token_.text == ")" && token_.type == Type::kSymbol ? "*" : ParseString();
    if (subject.argument == SubjectSpec::Argument::kDirection && token_.text != ")") {
      SkipNamespaces();
      direction = Choose(Directions()).direction;
    }
    Require(")");
    return internal::Access::Make<Records>(subject.subject, name, direction);
  }

  Query ParseQuery() {
    Records records = ParseSubject();
    do {
      if (!Take(".")) Expected("a measure, such as .Count()");
    } while (ParseNarrowing(records));
    Query query = internal::Access::Data(records);
    const QuantitySpec& measure =
        Choose(Quantities().first(static_cast<std::size_t>(Quantity::kGpuTime)), NarrowingWords());
    query.quantity = measure.quantity;
    Require("(");
    using Takes = QuantitySpec::Argument;
    if (measure.argument == Takes::kNumber) query.number = ParseNumber();
    if (measure.argument == Takes::kText) query.text = ParseString();
    if (measure.argument == Takes::kRecords) query.records = {ParseRecordsAlone()};
    Require(")");
    return query;
  }

  Query ParseRecordsAlone() {
    Records records = ParseSubject();
    while (Take(".")) {
      if (!ParseNarrowing(records)) Expected("one of " + absl::StrJoin(NarrowingWords(), ", "));
    }
    return internal::Access::Data(records);
  }

  static std::vector<std::string> NarrowingWords() {
    return {"In",       "During",   "Each",     "EachDuring", "Skip",  "Of",
            "OnDevice", "OnStream", "OnThread", "Unfreed",    "Failed"};
  }

  // Through the methods of C++, so that the two cannot differ.
  bool ParseNarrowing(Records& records) {
    const std::string word = token_.text;
    const std::vector<std::string> words = NarrowingWords();
    if (std::count(words.begin(), words.end(), word) == 0 || !Take(word)) return false;
    Require("(");
    if (word == "In") records = records.In(ParseString());
    if (word == "During") records = records.During(ParseString());
    if (word == "Each") records = records.Each(ParseString());
    if (word == "EachDuring") records = records.EachDuring(ParseString());
    if (word == "Skip") records = records.Skip(ParseWhole());
    if (word == "Of") records = records.Of(ParseString());
    if (word == "OnDevice") records = records.OnDevice(ParseWhole());
    if (word == "OnStream") records = records.OnStream(ParseWhole());
    if (word == "OnThread") {
      records = token_.type == Type::kNumber ? records.OnThread(ParseWhole())
                                             : records.OnThread(ParseString());
    }
    if (word == "Unfreed") records = records.Unfreed();
    if (word == "Failed") records = records.Failed();
    Require(")");
    return true;
  }

  std::string ParseString() {
    if (token_.type != Type::kString) Expected("a name in quotes");
    return Advance().text;
  }

  std::int64_t ParseWhole() {
    const std::optional<std::int64_t> number =
        token_.type == Type::kNumber ? ParseCount(token_.text) : std::nullopt;
    if (!number) Expected("a whole number");
    Advance();
    return number.value_or(0);
  }

  Relation ParseRelation() {
    for (const Relation relation :
         {Relation::kEqual, Relation::kNotEqual, Relation::kLess, Relation::kLessEqual,
          Relation::kGreater, Relation::kGreaterEqual}) {
      if (Take(WordOf(relation))) return relation;
    }
    Expected("one of ==, !=, <, <=, >, >=");
    return Relation::kEqual;
  }

  double ParseNumber() {
    double value = 0;
    const char* end = token_.text.data() + token_.text.size();
    const std::from_chars_result read = std::from_chars(token_.text.data(), end, value);
    if (token_.type != Type::kNumber || read.ptr != end || read.ec != std::errc())
      Expected("a number");
    Advance();
    return value;
  }

  // 20_GBps, 20 GBps or 20 GB/s, where `stem` is "GB" and `word` is "GBps".
  double ParseRate(const std::string& stem, const std::string& word) {
    const double value = ParseNumber();
    if (Take(word) || Take("_" + word)) return value * 1e9;
    if (Take(stem)) {
      Require("/");
      Require("s");
      return value * 1e9;
    }
    if (token_.type == Type::kWord) Expected("the unit _" + word);
    return value;
  }

  double ParseBound(Dimension dimension) {
    if (dimension == Dimension::kCount) return static_cast<double>(ParseWhole());
    if (dimension == Dimension::kByteRate) return ParseRate("GB", "GBps");
    if (dimension == Dimension::kFlopRate) return ParseRate("GFLOP", "GFLOPS");
    if (dimension == Dimension::kFraction || dimension == Dimension::kNumber) {
      const double value = (Take("-") ? -1 : 1) * ParseNumber();
      return Take("%") ? value / 100 : value;
    }
    if (token_.type != Type::kNumber) Expected("a number");
    const Token number = Advance();
    const bool size = dimension == Dimension::kBytes;
    const bool has_unit = token_.type == Type::kWord;
    const std::string text =
        number.text + (has_unit ? token_.text.substr(StartsWith(token_.text, "_") ? 1 : 0) : "");
    const std::optional<std::int64_t> value = size       ? ParseBytes(text)
                                              : has_unit ? ParseNanoseconds(text)
                                                         : std::nullopt;
    if (!value)
      Expected(size ? "a unit of size: _B, _KiB, _MiB or _GiB" : "a unit of time: ns, us, ms or s");
    if (has_unit) Advance();
    return static_cast<double>(value.value_or(0));
  }

  Lexer lexer_;
  Token token_;
  Status status_;
};

}  // namespace

Result<std::optional<Claim>> ParseClaim(std::string_view line) {
  Parser parser(line);
  if (parser.blank()) return std::optional<Claim>();
  std::optional<Claim> claim = parser.ParseLine();
  if (!parser.status().ok()) return parser.status();
  return claim;
}

}  // namespace gpuprof::impl
