#include "lib/base/abridger.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace gpuprof::impl {
namespace {

constexpr std::size_t kOverrunForTellingWords = 8;

using WordList = std::vector<std::string_view>;

std::string_view BareWord(std::string_view word) {
  return word.substr(0, word.find_last_not_of('_') + 1);
}

std::string_view WordAt(const WordList& words, std::size_t index) {
  return index < words.size() ? words[index] : std::string_view();
}

std::string JoinKept(const WordList& words, const std::vector<bool>& kept) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (kept[i]) {
      text += i + 1 == words.size() || kept[i + 1] ? words[i] : BareWord(words[i]);
    } else if (i == 0 || kept[i - 1]) {
      text += kElision;
    }
  }
  return text;
}

std::string CutAtCharacter(std::string text, std::size_t size) {
  size -= kElision.size();
  while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xC0) == 0x80) --size;
  text.resize(size);
  text.erase(text.find_last_not_of('.') + 1);
  return text.append(kElision);
}

}  // namespace

std::vector<std::string_view> WordsOf(std::string_view identifier) {
  WordList words;
  std::size_t begin = 0;
  for (std::size_t at = 1; at < identifier.size(); ++at) {
    const auto before = static_cast<unsigned char>(identifier[at - 1]);
    const auto here = static_cast<unsigned char>(identifier[at]);
    const bool after_underscore = before == '_' && here != '_';
    const bool hump = std::islower(before) != 0 && std::isupper(here) != 0;
    if (!after_underscore && !hump) continue;
    words.push_back(identifier.substr(begin, at - begin));
    begin = at;
  }
  words.push_back(identifier.substr(begin));
  return words;
}

// In the tree of the identifiers' words, those are telling at which it branches.
Abridger::Abridger(std::vector<std::string_view> identifiers) {
  std::sort(identifiers.begin(), identifiers.end());
  identifiers.erase(std::unique(identifiers.begin(), identifiers.end()), identifiers.end());
  std::vector<std::pair<WordList, std::vector<bool>*>> all;
  for (const std::string_view identifier : identifiers) {
    WordList words = WordsOf(identifier);
    std::vector<bool>& telling = telling_[identifier];
    telling.resize(words.size());
    all.emplace_back(std::move(words), &telling);
  }
  std::sort(all.begin(), all.end());

  struct Bough {
    std::size_t first, last, word;  // these identifiers agree before that word
  };
  std::vector<Bough> pending;
  if (all.size() > 1) pending.push_back({0, all.size() - 1, 0});
  while (!pending.empty()) {
    auto [first, last, word] = pending.back();
    pending.pop_back();
    while (WordAt(all[first].first, word) == WordAt(all[last].first, word)) ++word;
    for (std::size_t i = first, run = first; i <= last; ++i) {
      if (word < all[i].first.size()) (*all[i].second)[word] = true;
      if (i < last && WordAt(all[i + 1].first, word) == WordAt(all[i].first, word)) continue;
      if (i > run) pending.push_back({run, i, word + 1});
      run = i + 1;
    }
  }
}

std::string Abridger::Abridge(std::string_view identifier, std::size_t size) const {
  if (identifier.size() <= size) return std::string(identifier);
  const WordList words = WordsOf(identifier);
  const auto known = telling_.find(identifier);
  std::vector<bool> kept =
      known != telling_.end() ? known->second : std::vector<bool>(words.size());
  kept.front() = true;
  // Compilers number their kernels at the end.
  if (words.back().find_first_not_of("0123456789") == std::string_view::npos) kept.back() = true;

  std::string text = JoinKept(words, kept);
  if (text.size() > size + kOverrunForTellingWords) return CutAtCharacter(std::move(text), size);
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (kept[i]) continue;
    kept[i] = true;
    std::string longer = JoinKept(words, kept);
    if (longer.size() > size) break;
    text = std::move(longer);
  }
  return text;
}

}  // namespace gpuprof::impl
