#include "lib/base/term_interest.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "lib/base/abridger.h"

namespace gpuprof::impl {
namespace {

enum Interest : int {
  kOfAdapter = 1,   // it only wraps what is of interest
  kOfAnyClass,      // it may tell kernels apart, but is no subject
  kOfOtherLibrary,  // than the kernel's, so the caller chose it
  kOfOperation,     // by its name
  kOfStandardOperation,
  kOfUsersClass,
  kOfFunction,
};

// In lower case, and without digits and underscores.
std::vector<std::string> PlainWordsOf(std::string_view identifier) {
  std::vector<std::string> words;
  for (const std::string_view word : WordsOf(identifier)) {
    std::string plain;
    for (const char c : word) {
      const auto byte = static_cast<unsigned char>(c);
      if (std::isalpha(byte) != 0) plain += static_cast<char>(std::tolower(byte));
    }
    if (!plain.empty()) words.push_back(std::move(plain));
  }
  return words;
}

bool IsAmong(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}

bool HasAnyWord(const std::vector<std::string>& words,
                std::initializer_list<std::string_view> choices) {
  return std::any_of(words.begin(), words.end(),
                     [&](const std::string& word) { return IsAmong(word, choices); });
}

// C++ libraries share their words for how a kernel is put together, as against what it does.
bool IsPlumbing(const std::vector<std::string>& words) {
  return words.empty() ||
         HasAnyWord(words, {"config", "decomposer", "iterator", "layout", "offset", "params",
                            "policy", "tag", "traits", "tuning", "wrapper"}) ||
         IsAmong(words.back(), {"args", "array", "constant", "identity", "metadata", "pair",
                                "pointer", "ptr", "shape", "tuple", "type"});
}

// Names such as Kernel2, device_kernel and functor.
bool SaysNothing(const std::vector<std::string>& words) {
  return std::all_of(words.begin(), words.end(), [](const std::string& word) {
    return IsAmong(
        word, {"agent", "cuda", "device", "functor", "global", "gpu", "impl", "kernel", "op", "t"});
  });
}

int OwnInterest(const NameTerm& term, std::string_view kernels_library) {
  if (term.place != NameTerm::Place::kTemplateArgument) return kNoInterest;
  if (term.role == NameTerm::Role::kFunction) return kOfFunction;
  if (term.role != NameTerm::Role::kName) return kNoInterest;
  const std::vector<std::string> words = PlainWordsOf(term.text);
  if (IsPlumbing(words) || term.text.size() == 1) return kNoInterest;
  if (term.library.empty() && !kernels_library.empty()) return kOfUsersClass;
  if (term.library == "std") return kOfStandardOperation;
  if (HasAnyWord(words, {"unary", "aunary", "bunary", "binary", "ternary", "parallel"}))
    return kOfAdapter;
  if (HasAnyWord(words, {"functor", "cudafunctor"}) || IsAmong(words.back(), {"op", "ops"}))
    return kOfOperation;
  return term.library != kernels_library ? kOfOtherLibrary : kOfAnyClass;
}

// Whether a class or function is there only to run one of its template arguments. An argument that
// it is merely applied to, such as a functor's grid, does not make it so.
bool OnlyWraps(int outer, int inner) {
  if (inner == kOfFunction) return true;
  if (outer == kOfFunction) return inner == kOfOperation || inner == kOfStandardOperation;
  return outer > kOfAnyClass && outer != kOfUsersClass && inner >= outer;
}

}  // namespace

std::vector<int> InterestsOf(const NameTerms& name) {
  const std::vector<NameTerm>& terms = name.terms;
  const bool scoped = !terms.empty() && terms.front().place == NameTerm::Place::kBeforeName;
  const std::string_view library = scoped ? std::string_view(terms.front().text) : "";
  std::vector<int> interests(terms.size());
  std::vector<std::size_t> open;  // the classes and functions whose arguments are being read
  for (std::size_t i = 0; i < terms.size(); ++i) {
    interests[i] = OwnInterest(terms[i], library);
    while (!open.empty() && terms[open.back()].depth >= terms[i].depth) open.pop_back();
    for (const std::size_t outer : open) {
      if (interests[outer] > kOfAdapter && OnlyWraps(interests[outer], interests[i]))
        interests[outer] = kOfAdapter;
    }
    if (interests[i] > kOfAdapter) open.push_back(i);
    // In fill::functor, it is the scope that says something.
    const bool after_scope = i > 0 && terms[i - 1].role == NameTerm::Role::kScope &&
                             terms[i].role == NameTerm::Role::kName;
    if (after_scope && interests[i] != kNoInterest && SaysNothing(PlainWordsOf(terms[i].text)))
      std::swap(interests[i - 1], interests[i]);
  }
  return interests;
}

std::optional<std::size_t> SubjectOf(const NameTerms& name, const std::vector<int>& interests) {
  auto best = std::max_element(interests.begin(), interests.end());
  if (best == interests.end() || *best == kNoInterest) return std::nullopt;
  if (*best < kOfUsersClass && SaysNothing(PlainWordsOf(name.base))) {
    // Such a kernel only runs the class that it is given first.
    const int least = std::min<int>(*best, kOfAnyClass);
    best = std::find_if(interests.begin(), interests.end(),
                        [&](int interest) { return interest >= least; });
  } else if (*best < kOfOtherLibrary) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(best - interests.begin());
}

std::optional<std::size_t> ElementTypeOf(const NameTerms& name) {
  std::optional<std::size_t> first;
  for (std::size_t i = 0; i < name.terms.size(); ++i) {
    const NameTerm& term = name.terms[i];
    if (term.role != NameTerm::Role::kType || term.place != NameTerm::Place::kTemplateArgument)
      continue;
    const bool whole = IsAmong(term.text, {"bool", "char", "uchar", "schar", "short", "ushort",
                                           "int", "uint", "long", "ulong", "llong", "ullong"});
    if (!whole) return i;
    if (!first) first = i;
  }
  return first;
}

}  // namespace gpuprof::impl
