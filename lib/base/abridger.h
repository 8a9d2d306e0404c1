// Leaves words out of long identifiers. Standard library only.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpuprof::impl {

// What stands for the words that are left out.
inline constexpr std::string_view kElision = "..";

// The words of snake_case or CamelCase, each with the underscores that follow it.
std::vector<std::string_view> WordsOf(std::string_view identifier);

class Abridger {
 public:
  // Learns which words tell these from one another. Their text must outlive it.
  explicit Abridger(std::vector<std::string_view> identifiers);

  // Keeps the telling words, and as many of the first as fit: sm90_xmma_gemm..nt..on. Telling words
  // may take it somewhat past `size`.
  [[nodiscard]] std::string Abridge(std::string_view identifier, std::size_t size) const;

 private:
  std::map<std::string_view, std::vector<bool>> telling_;  // by word
};

}  // namespace gpuprof::impl
