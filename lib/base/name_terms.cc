#include "lib/base/name_terms.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

using TermRole = NameTerm::Role;
using TermPlace = NameTerm::Place;

constexpr std::size_t kMostTerms = 400;
constexpr std::size_t kLongestSimpleArguments = 24;
constexpr std::size_t kLongestPlainName = 56;

bool IsDecimal(char c) { return c >= '0' && c <= '9'; }

// A dot is the mark of words that a short name leaves out.
bool IsInIdentifier(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte >= 0x80 || c == '_' || c == '$' || c == '.';
}

// Empty if it is no type of element. Each short spelling stands for itself too.
std::string_view ElementType(std::string_view identifier) {
  constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"float", "float"},
      {"double", "double"},
      {"bool", "bool"},
      {"char", "char"},
      {"unsigned char", "uchar"},
      {"signed char", "schar"},
      {"short", "short"},
      {"unsigned short", "ushort"},
      {"int", "int"},
      {"unsigned int", "uint"},
      {"long", "long"},
      {"unsigned long", "ulong"},
      {"long long", "llong"},
      {"unsigned long long", "ullong"},
      {"__half", "half"},
      {"Half", "half"},
      {"half_t", "half"},
      {"__half2", "half2"},
      {"__nv_bfloat16", "bf16"},
      {"BFloat16", "bf16"},
      {"bfloat16_t", "bf16"},
      {"__nv_bfloat162", "bf16x2"},
      {"tfloat32_t", "tf32"},
      {"__nv_fp8_e4m3", "e4m3"},
      {"Float8_e4m3fn", "e4m3"},
      {"float_e4m3_t", "e4m3"},
      {"__nv_fp8_e5m2", "e5m2"},
      {"Float8_e5m2", "e5m2"},
      {"float_e5m2_t", "e5m2"},
      {"complex", "complex"},
      {"float2", "float2"},
      {"float4", "float4"},
      {"double2", "double2"}};
  for (const auto& [spelling, brief] : kSpellings) {
    if (identifier == spelling || identifier == brief) return brief;
  }
  return {};
}

// Reads a list of template arguments or of parameters. Brackets need not balance.
class DemangledScanner {
 public:
  DemangledScanner(std::string_view text, TermPlace place, std::vector<NameTerm>& terms)
      : rest_(text), place_(place), terms_(terms) {}

  void Run() {
    while (!rest_.empty() && terms_.size() < kMostTerms) Step();
  }

 private:
  // The qualified name that is being read inside one pair of brackets.
  struct Level {
    std::optional<std::size_t> last{};  // its latest term
    std::string library{};
    bool continues = false;  // a :: has just come
    bool lambda_parameters = false;
  };

  void Step() {
    if (Take("(anonymous namespace)::") || Take("<unnamed>::")) return;
    if (Take("(bool)0")) return AddValue("false");
    if (Take("(bool)1")) return AddValue("true");
    if (Take("#") || Take("(instance ")) return AddLambdaNumber();
    if (Take("::")) {
      levels_.back().continues = true;
      return;
    }
    if (Take("&(")) return Open(false);
    if (Take("<")) {
      ++depth_;
      return Open(false);
    }
    if (rest_.front() == '(') return SkipCastOrParameters();
    if (rest_.front() == '-' || IsDecimal(rest_.front())) return AddNumber();
    if (IsInIdentifier(rest_.front())) return AddIdentifier(TakeIdentifier());
    const char mark = rest_.front();
    rest_.remove_prefix(1);
    if (mark == '>' && depth_ > 0) --depth_;
    if ((mark == '>' || mark == ')') && levels_.size() > 1) levels_.pop_back();
    if (mark == ',') levels_.back().last.reset();
  }

  bool Take(std::string_view text) {
    if (!StartsWith(rest_, text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }
  template <class F>
  std::string_view TakeWhile(F test) {
    const auto size = std::find_if_not(rest_.begin(), rest_.end(), test) - rest_.begin();
    const std::string_view taken = rest_.substr(0, static_cast<std::size_t>(size));
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view TakeIdentifier() {
    for (const std::string_view type :
         {"unsigned long long", "unsigned long", "unsigned int", "unsigned short", "unsigned char",
          "signed char", "long long"}) {
      if (Take(type)) return type;
    }
    return TakeWhile(IsInIdentifier);
  }

  void Open(bool lambda_parameters) {
    const bool inherited = levels_.back().lambda_parameters;
    levels_.emplace_back().lambda_parameters = lambda_parameters || inherited;
  }

  void SkipCastOrParameters() {
    if (const std::optional<std::size_t> last = levels_.back().last) MarkFunction(*last);
    std::size_t open = 0;
    do {
      if (rest_.front() == '(') ++open;
      if (rest_.front() == ')') --open;
      rest_.remove_prefix(1);
    } while (open > 0 && !rest_.empty());
  }

  void MarkFunction(std::size_t term) {
    if (terms_[term].role == TermRole::kName) terms_[term].role = TermRole::kFunction;
  }

  void AddValue(std::string text) {
    terms_.push_back({std::move(text), TermRole::kValue, place_, depth_});
  }
  void AddNumber() {
    std::string number = Take("-") ? "-" : "";
    number += TakeWhile(IsDecimal);
    TakeWhile(IsInIdentifier);  // the "ul" of 2ul
    AddValue(std::move(number));
  }
  void AddLambdaNumber() {
    AddValue("lambda#" + std::string(TakeWhile(IsDecimal)));
    Take(")");
  }

  void AddIdentifier(std::string_view identifier) {
    Level& level = levels_.back();
    if (identifier == "const" || identifier == "volatile" || identifier == "void") return;
    if (identifier == "true" || identifier == "false") return AddValue(std::string(identifier));
    const bool qualified = std::exchange(level.continues, false) && level.last.has_value();
    if (identifier == "lambda" || identifier == "operator") {
      // What holds these names them: main has no parameter list, and a functor no other name.
      if (qualified) MarkFunction(*level.last);
      if (identifier == "lambda" && Take("(")) Open(true);
      return;
    }
    if (!qualified) {
      level.library.clear();
    } else if (NameTerm& outer = terms_[*level.last]; outer.role == TermRole::kName) {
      outer.role = TermRole::kScope;
      if (level.library.empty()) level.library = outer.text;
    }
    const std::string_view type = ElementType(identifier);
    // Of a lambda's parameters, only the types of elements say anything.
    if (type.empty() && level.lambda_parameters) return;
    level.last = terms_.size();
    terms_.push_back({std::string(type.empty() ? identifier : type),
                      type.empty() ? TermRole::kName : TermRole::kType, place_, depth_,
                      level.library});
  }

  std::string_view rest_;
  TermPlace place_;
  std::vector<NameTerm>& terms_;
  std::vector<Level> levels_{1};
  std::uint32_t depth_ = 0;
};

// Without the grammar, a mangled name still shows its identifiers, each after its length, and its
// numbers, as in Li128E. An identifier that another follows at once is a scope.
void ScanMangled(std::string_view rest, std::vector<NameTerm>& terms) {
  const auto digits = [&](std::size_t from) {
    return std::min(rest.size(), rest.find_first_not_of("0123456789", from));
  };
  while (!rest.empty() && terms.size() < kMostTerms) {
    if (rest.size() > 2 && rest[0] == 'L' &&
        std::islower(static_cast<unsigned char>(rest[1])) != 0) {
      const std::size_t end = digits(2);
      if (end > 2) terms.push_back({std::string(rest.substr(2, end - 2)), TermRole::kValue});
      rest.remove_prefix(end);
    } else if (rest[0] == 'S' || rest[0] == 'T') {
      // A reference to something earlier, such as S1A_.
      const std::size_t end = rest.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", 1);
      rest.remove_prefix(end < rest.size() && rest[end] == '_' ? end + 1 : 1);
    } else if (IsDecimal(rest[0])) {
      std::size_t length = 0;
      for (; !rest.empty() && IsDecimal(rest[0]); rest.remove_prefix(1))
        length = std::min(length * 10 + static_cast<std::size_t>(rest[0] - '0'), rest.size());
      const std::string_view identifier = rest.substr(0, length);
      rest.remove_prefix(identifier.size());
      // The value of an enumeration, as in LS4_0E, only looks like a length.
      if (identifier.size() < 2) continue;
      const std::string_view type = ElementType(identifier);
      const bool scope = !rest.empty() && IsDecimal(rest[0]);
      const TermRole role = scope ? TermRole::kScope : TermRole::kName;
      terms.push_back(
          {std::string(type.empty() ? identifier : type), type.empty() ? role : TermRole::kType});
    } else {
      rest.remove_prefix(1);
    }
  }
}

bool HasSimpleArguments(std::string_view arguments, const std::vector<NameTerm>& terms) {
  std::size_t size = 0;
  for (const NameTerm& term : terms) {
    if (term.place != TermPlace::kTemplateArgument || term.role == TermRole::kScope) continue;
    if (term.role == TermRole::kFunction) return false;
    size += term.text.size() + 2;
  }
  const bool plain =
      !Contains(arguments, "*") && !Contains(arguments, "lambda") && !Contains(arguments, ">::");
  return plain && size <= kLongestSimpleArguments;
}

NameTerms TermsOfCpp(const KernelName& name) {
  NameTerms parts;
  const std::string_view qualified = name.qualified;
  const std::size_t colons = qualified.rfind("::");
  const std::size_t base_at = colons == std::string_view::npos ? 0 : colons + 2;
  parts.base = qualified.substr(base_at);
  DemangledScanner(qualified.substr(0, base_at), TermPlace::kBeforeName, parts.terms).Run();
  for (NameTerm& term : parts.terms) term.role = TermRole::kScope;

  const std::string_view full = name.full;
  if (StartsWith(full, "_Z")) {
    const std::string marked = std::to_string(parts.base.size()) + parts.base;
    const std::size_t at = full.find(marked);
    if (at != std::string_view::npos) ScanMangled(full.substr(at + marked.size()), parts.terms);
    // A mangled name does not show whose its terms are, so they count as the kernel's library's.
    for (NameTerm& term : parts.terms) term.library = qualified.substr(0, qualified.find("::"));
    parts.simple = false;
    return parts;
  }
  const std::string_view arguments = std::string_view(name.templated).substr(qualified.size());
  DemangledScanner(arguments, TermPlace::kTemplateArgument, parts.terms).Run();
  parts.simple = HasSimpleArguments(arguments, parts.terms);
  const std::size_t open = full.find(name.templated + "(");
  if (open != std::string_view::npos) {
    DemangledScanner(full.substr(open + name.templated.size() + 1), TermPlace::kParameter,
                     parts.terms)
        .Run();
  }
  return parts;
}

}  // namespace

NameTerms TermsOf(const KernelName& name) {
  const std::string& full = name.full;
  // nvcc gives a static kernel a prefix before its mangled name.
  const std::size_t inner = StartsWith(full, "__nv_static_") ? full.find("__Z") : std::string::npos;
  if (inner != std::string::npos) return TermsOf(KernelName::Of(full.substr(inner + 1)));

  const bool signature = !full.empty() && full.back() == ')';
  const bool long_template = full.size() > kLongestPlainName && Contains(full, "<");
  if (signature || long_template || StartsWith(full, "_Z")) {
    NameTerms parts = TermsOfCpp(name);
    const bool named = std::all_of(parts.base.begin(), parts.base.end(), IsInIdentifier);
    if (named && !parts.base.empty()) return parts;
  }
  return {full, {}};
}

NameTerms TermsOfShortName(std::string_view text) { return TermsOfCpp(KernelName::Of(text, text)); }

std::string_view WithoutBoilerplate(std::string_view identifier) {
  for (const std::string_view word : {"_", "_impl", "_cuda", "_kernel"}) {
    const bool enough_left = identifier.size() >= word.size() + 2;
    if (enough_left && identifier.substr(identifier.size() - word.size()) == word)
      identifier.remove_suffix(word.size());
  }
  return identifier;
}

}  // namespace gpuprof::impl
