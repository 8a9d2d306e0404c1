#include "lib/base/short_names.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include "lib/base/abridger.h"
#include "lib/base/name_terms.h"
#include "lib/base/term_choice.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kShortNameSize = 54;
constexpr std::size_t kLeastAbridgedSize = 16;
// No short name is longer, so no longer spelling can be mistaken for one.
constexpr std::size_t kLongestRivalSpelling = 256;
constexpr std::size_t kTagDigits = 16;

std::string Unspaced(std::string_view text) {
  std::string out;
  std::copy_if(text.begin(), text.end(), std::back_inserter(out), [](char c) { return c != ' '; });
  return out;
}

std::string_view SignatureOf(const KernelName& name) {
  return std::string_view(name.full).substr(StartsWith(name.full, "void ") ? 5 : 0);
}

// Hexadecimal digits that follow from the full name alone, and so hold from trace to trace.
std::string TagOf(const KernelName& name) {
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a
  for (const char c : name.full) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  std::string tag;
  for (; tag.size() < kTagDigits; hash >>= 4) tag += "0123456789abcdef"[hash & 15];
  return tag;
}

// A long name with arguments can do without its "_kernel".
std::string_view ShownBase(const NameTerms& name, bool has_arguments) {
  const bool trimmed = has_arguments && !name.simple && name.base.size() > kLeastAbridgedSize;
  return trimmed ? WithoutBoilerplate(name.base) : std::string_view(name.base);
}

std::string_view ShownTerm(const NameTerm& term) {
  return term.role == NameTerm::Role::kFunction ? WithoutBoilerplate(term.text)
                                                : std::string_view(term.text);
}

// A short name shows classes and functions first, then types, then values.
int RankOf(const NameTerm& term) {
  if (term.role == NameTerm::Role::kType) return 1;
  return term.role == NameTerm::Role::kValue ? 2 : 0;
}

// A short name in pieces: identifiers, which may be abridged, and the marks between them.
class ShortSpelling {
 public:
  explicit ShortSpelling(const TermChoice& choice) {
    std::map<NameTerm::Place, std::vector<const NameTerm*>> by_place;
    for (const std::size_t i : choice.chosen)
      by_place[choice.name.terms[i].place].push_back(&choice.name.terms[i]);
    for (const NameTerm* scope : by_place[NameTerm::Place::kBeforeName])
      pieces_.push_back({scope->text, "::"});
    std::vector<const NameTerm*>& arguments = by_place[NameTerm::Place::kTemplateArgument];
    pieces_.push_back({ShownBase(choice.name, !arguments.empty()), ""});
    if (choice.name.simple) {
      AddNested(arguments);
    } else {
      std::stable_sort(arguments.begin(), arguments.end(),
                       [](auto* a, auto* b) { return RankOf(*a) < RankOf(*b); });
      AddList(arguments, '<', '>');
    }
    AddList(by_place[NameTerm::Place::kParameter], '(', ')');
  }

  [[nodiscard]] bool has_parameters() const { return pieces_.back().marks == ")"; }

  void ListLongIdentifiers(std::vector<std::string_view>& out) const {
    for (const Piece& piece : pieces_) {
      if (piece.identifier.size() > kLeastAbridgedSize) out.push_back(piece.identifier);
    }
  }

  // The longest identifiers give way first.
  [[nodiscard]] std::string Text(const Abridger& abridger) const {
    const auto size_under = [&](std::size_t cap) {
      std::size_t size = 0;
      for (const Piece& piece : pieces_)
        size += std::min(piece.identifier.size(), cap) + piece.marks.size();
      return size;
    };
    std::size_t cap = kShortNameSize;
    while (cap > kLeastAbridgedSize && size_under(cap) > kShortNameSize) --cap;
    std::string text;
    for (const Piece& piece : pieces_)
      text += abridger.Abridge(piece.identifier, cap) + piece.marks;
    return text;
  }

 private:
  struct Piece {
    std::string_view identifier;
    std::string marks;  // that follow it
  };

  void AddList(const std::vector<const NameTerm*>& terms, char open, char close) {
    if (terms.empty()) return;
    pieces_.back().marks += open;
    for (const NameTerm* term : terms) pieces_.push_back({ShownTerm(*term), ", "});
    pieces_.back().marks = close;
  }

  void AddNested(const std::vector<const NameTerm*>& terms) {
    std::uint32_t depth = 0;
    for (const NameTerm* term : terms) {
      std::string& marks = pieces_.back().marks;
      if (term->depth > depth) {
        marks.append(term->depth - depth, '<');
      } else {
        marks.append(depth - term->depth, '>').append(", ");
      }
      depth = term->depth;
      pieces_.push_back({term->text, ""});
    }
    pieces_.back().marks.append(depth, '>');
  }

  std::vector<Piece> pieces_;
};

// Who answers to each text, be it a short name or one of the spellings that KernelName::Matches.
class NameClaims {
 public:
  void Add(std::string_view text, const KernelName& name) {
    if (text.size() > kLongestRivalSpelling) return;
    const KernelName*& owner = owners_.try_emplace(Unspaced(text), &name).first->second;
    if (owner != nullptr && owner->full != name.full) owner = nullptr;
  }
  void AddSpellings(const KernelName& name) {
    for (const std::string* spelling :
         {&name.mangled, &name.full, &name.templated, &name.qualified, &name.base})
      Add(*spelling, name);
    Add(SignatureOf(name), name);
    if (StartsWith(name.templated, name.qualified))
      Add(name.base + name.templated.substr(name.qualified.size()), name);
  }
  [[nodiscard]] bool Contested(std::string_view text) const {
    const auto claim = owners_.find(Unspaced(text));
    return claim != owners_.end() && claim->second == nullptr;
  }

 private:
  std::unordered_map<std::string, const KernelName*> owners_;  // null where there are several
};

// For names that differ in nothing that has a word, such as a const.
void SettleContests(const std::vector<KernelName*>& names, NameClaims& claims) {
  std::vector<std::pair<KernelName*, std::string>> contested;
  for (const KernelName* name : names) claims.Add(name->brief, *name);
  for (KernelName* name : names) {
    if (!claims.Contested(name->brief)) continue;
    const std::string_view signature = SignatureOf(*name);
    if (signature.size() <= kShortNameSize && !claims.Contested(signature)) {
      name->brief = signature;
    } else {
      contested.emplace_back(name, name->brief + "#" + TagOf(*name));
    }
  }
  for (std::size_t digits = 4; digits <= kTagDigits; digits += 4) {
    for (auto& [name, tagged] : contested) {
      if (!claims.Contested(name->brief)) continue;
      name->brief = tagged.substr(0, tagged.size() - (kTagDigits - digits));
    }
    for (auto& [name, tagged] : contested) claims.Add(name->brief, *name);
  }
}

bool IsAbridgedFrom(std::string_view part, std::string_view identifier) {
  std::string glob(part);
  for (std::size_t at = 0; (at = glob.find(kElision, at)) != std::string::npos;)
    glob.replace(at, kElision.size(), "*");
  return GlobMatch(glob, identifier);
}

// Terms of one place and rank keep their order.
bool HasTerms(const NameTerms& kernel, const NameTerms& wanted) {
  std::map<std::pair<NameTerm::Place, int>, std::size_t> searched;
  for (const NameTerm& want : wanted.terms) {
    const auto fits = [&](const NameTerm& term) {
      return term.place == want.place && RankOf(term) == RankOf(want) &&
             (IsAbridgedFrom(want.text, ShownTerm(term)) || want.text == term.text);
    };
    std::size_t& next = searched[{want.place, RankOf(want)}];
    while (next < kernel.terms.size() && !fits(kernel.terms[next])) ++next;
    if (next++ == kernel.terms.size()) return false;
  }
  return true;
}

std::ptrdiff_t CountArguments(const NameTerms& name) {
  return std::count_if(name.terms.begin(), name.terms.end(), [](const NameTerm& term) {
    return term.place == NameTerm::Place::kTemplateArgument && term.role != NameTerm::Role::kScope;
  });
}

}  // namespace

void GiveShortNames(std::vector<KernelName>& names) {
  std::unordered_map<std::string_view, const KernelName*> by_full_name;
  std::vector<KernelName*> distinct;
  std::vector<TermChoice> choices;
  NameClaims claims;
  for (KernelName& name : names) {
    claims.AddSpellings(name);
    if (!by_full_name.try_emplace(name.full, &name).second) continue;
    distinct.push_back(&name);
    choices.push_back({TermsOf(name)});
  }
  std::unordered_map<std::string_view, std::vector<TermChoice*>> families;
  for (TermChoice& choice : choices) families[choice.name.base].push_back(&choice);
  for (const auto& [base, family] : families) ChooseTerms(family);

  const std::vector<ShortSpelling> spellings(choices.begin(), choices.end());
  std::vector<std::string_view> identifiers;
  for (const ShortSpelling& spelling : spellings) spelling.ListLongIdentifiers(identifiers);
  const Abridger abridger(std::move(identifiers));
  for (std::size_t i = 0; i < distinct.size(); ++i) {
    // An overload's own signature is clearer than a choice of its parameters.
    const std::string_view signature = SignatureOf(*distinct[i]);
    const bool whole = spellings[i].has_parameters() && signature.size() <= kShortNameSize;
    distinct[i]->brief = whole ? std::string(signature) : spellings[i].Text(abridger);
  }
  SettleContests(distinct, claims);
  for (KernelName& name : names) name.brief = by_full_name.at(name.full)->brief;
}

bool MayBeShortNameOf(std::string_view text, const KernelName& name) {
  if (text.empty() || text.find_first_of("*?\\") != std::string_view::npos) return false;
  const std::size_t mark = text.find_last_not_of("0123456789abcdef");
  if (mark != std::string_view::npos && text[mark] == '#' && text.size() - mark > 4)
    return StartsWith(TagOf(name), text.substr(mark + 1));

  const NameTerms wanted = TermsOfShortName(text);
  const NameTerms kernel = TermsOf(name);
  const bool has_arguments = CountArguments(wanted) > 0;
  if (kernel.simple && CountArguments(wanted) != CountArguments(kernel)) return false;
  const bool same_base =
      wanted.base == kernel.base || IsAbridgedFrom(wanted.base, ShownBase(kernel, has_arguments));
  return same_base && HasTerms(kernel, wanted);
}

std::vector<bool> MatchKernels(const std::vector<KernelName>& names, std::string_view glob) {
  std::vector<bool> matches(names.size());
  const auto any = [&](auto test) {
    std::transform(names.begin(), names.end(), matches.begin(), test);
    return std::find(matches.begin(), matches.end(), true) != matches.end();
  };
  const std::string typed = Unspaced(glob);
  if (any([&](const KernelName& name) { return name.Matches(glob); })) return matches;
  if (any([&](const KernelName& name) { return Unspaced(name.brief) == typed; })) return matches;
  // A narrow terminal cuts even a short name in the middle.
  const std::size_t cut = typed.find("...");
  const auto was_cut = [&](const KernelName& name) {
    return GlobMatch(std::string(typed).replace(cut, 3, "*"), Unspaced(name.brief));
  };
  if (cut != std::string::npos && any(was_cut)) return matches;
  any([&](const KernelName& name) { return MayBeShortNameOf(glob, name); });
  return matches;
}

}  // namespace gpuprof::impl
