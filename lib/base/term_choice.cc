#include "lib/base/term_choice.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "lib/base/term_interest.h"

namespace gpuprof::impl {
namespace {

constexpr int kMostRefinements = 5;

struct Sibling {
  TermChoice* choice;
  std::vector<int> interests;

  [[nodiscard]] const std::vector<NameTerm>& terms() const { return choice->name.terms; }
};
using Siblings = std::vector<Sibling*>;

// Each takes its most interesting class or function that not all have. False if none has one.
bool ChooseUnshared(const Siblings& alike) {
  std::unordered_map<std::string_view, std::size_t> holders;
  for (const Sibling* sibling : alike) {
    std::unordered_set<std::string_view> own;
    for (const NameTerm& term : sibling->terms()) own.insert(term.text);
    for (const std::string_view text : own) ++holders[text];
  }
  bool any = false;
  for (Sibling* sibling : alike) {
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < sibling->terms().size(); ++i) {
      if (sibling->interests[i] <= (best ? sibling->interests[*best] : kNoInterest)) continue;
      if (holders[sibling->terms()[i].text] < alike.size()) best = i;
    }
    if (best && sibling->choice->chosen.insert(*best).second) any = true;
  }
  return any;
}

// Lines up the terms that `counts` takes, and each takes its own at the first place where they
// differ. False if that adds nothing.
template <class F>
bool ChooseFirstDifference(const Siblings& alike, F counts) {
  std::vector<std::size_t> at(alike.size());
  const auto text_of = [&](std::size_t s) {
    const std::vector<NameTerm>& terms = alike[s]->terms();
    return at[s] < terms.size() ? std::string_view(terms[at[s]].text) : std::string_view();
  };
  for (bool same = true; same;) {
    for (std::size_t s = 0; s < alike.size(); ++s) {
      while (at[s] < alike[s]->terms().size() && !counts(alike[s]->terms()[at[s]])) ++at[s];
      same = same && text_of(s) == text_of(0);
    }
    if (same && text_of(0).empty()) return false;
    for (std::size_t& index : at) index += same ? 1 : 0;
  }
  bool any = false;
  for (std::size_t s = 0; s < alike.size(); ++s) {
    if (!text_of(s).empty() && alike[s]->choice->chosen.insert(at[s]).second) any = true;
  }
  return any;
}

bool TellApart(const Siblings& alike) {
  const auto in_place = [](NameTerm::Place place) {
    return [place](const NameTerm& term) { return term.place == place; };
  };
  const auto is_type_argument = [](const NameTerm& term) {
    return term.role == NameTerm::Role::kType && term.place == NameTerm::Place::kTemplateArgument;
  };
  return ChooseFirstDifference(alike, in_place(NameTerm::Place::kBeforeName)) ||
         ChooseUnshared(alike) || ChooseFirstDifference(alike, is_type_argument) ||
         ChooseFirstDifference(alike, in_place(NameTerm::Place::kTemplateArgument)) ||
         ChooseFirstDifference(alike, in_place(NameTerm::Place::kParameter));
}

std::vector<Siblings> StillAlike(const Siblings& siblings) {
  std::map<std::multiset<std::string_view>, Siblings> by_choice;
  for (Sibling* sibling : siblings) {
    std::multiset<std::string_view> texts;
    for (const std::size_t i : sibling->choice->chosen) texts.insert(sibling->terms()[i].text);
    by_choice[std::move(texts)].push_back(sibling);
  }
  std::vector<Siblings> groups;
  for (auto& [texts, group] : by_choice) {
    if (group.size() > 1) groups.push_back(std::move(group));
  }
  return groups;
}

void ChooseAllArguments(TermChoice& choice) {
  for (std::size_t i = 0; i < choice.name.terms.size(); ++i) {
    const NameTerm& term = choice.name.terms[i];
    if (term.place == NameTerm::Place::kTemplateArgument && term.role != NameTerm::Role::kScope)
      choice.chosen.insert(i);
  }
}

void ChooseElementTypes(const Siblings& family) {
  std::set<std::string_view> types;
  for (const Sibling* sibling : family) {
    if (const auto type = ElementTypeOf(sibling->choice->name))
      types.insert(sibling->terms()[*type].text);
  }
  if (types.size() < 2) return;
  for (Sibling* sibling : family) {
    if (const auto type = ElementTypeOf(sibling->choice->name))
      sibling->choice->chosen.insert(*type);
  }
}

void ChooseMostInteresting(Sibling& sibling) {
  const auto best = std::max_element(sibling.interests.begin(), sibling.interests.end());
  if (best == sibling.interests.end() || *best == kNoInterest) return;
  sibling.choice->chosen.insert(static_cast<std::size_t>(best - sibling.interests.begin()));
}

}  // namespace

void ChooseTerms(const std::vector<TermChoice*>& family) {
  std::vector<Sibling> siblings;
  siblings.reserve(family.size());
  Siblings all;
  Siblings without_subject;
  for (TermChoice* choice : family) {
    Sibling& sibling = siblings.emplace_back(Sibling{choice, InterestsOf(choice->name)});
    all.push_back(&sibling);
    if (choice->name.simple) {
      ChooseAllArguments(*choice);
    } else if (const auto subject = SubjectOf(choice->name, sibling.interests)) {
      choice->chosen.insert(*subject);
    } else {
      without_subject.push_back(&sibling);
    }
  }
  if (all.size() == 1) return;
  // Among siblings that have a subject, the best that it has will do for one.
  if (without_subject.size() < all.size()) {
    for (Sibling* sibling : without_subject) ChooseMostInteresting(*sibling);
  }
  ChooseElementTypes(all);

  std::vector<Siblings> groups = StillAlike(all);
  for (int round = 0; round < kMostRefinements; ++round) {
    std::vector<Siblings> smaller;
    for (const Siblings& alike : groups) {
      if (!TellApart(alike)) continue;
      for (Siblings& group : StillAlike(alike)) smaller.push_back(std::move(group));
    }
    groups = std::move(smaller);
  }
  // The base name alone would select the whole family.
  for (TermChoice* choice : family) {
    if (choice->chosen.empty() && !choice->name.terms.empty())
      choice->chosen.insert(ElementTypeOf(choice->name).value_or(0));
  }
}

}  // namespace gpuprof::impl
