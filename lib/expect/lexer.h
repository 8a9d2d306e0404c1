// Splits one line of a budget into tokens.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gpuprof::impl {

struct Token {
  enum class Type { kEnd, kWord, kNumber, kString, kSymbol, kUnclosedString };
  Type type = Type::kEnd;
  std::string text;        // a string's is unescaped; a number's has no separators or unit
  std::size_t column = 0;  // in characters, from 1
};

class Lexer {
 public:
  explicit Lexer(std::string_view line) : line_(line) {}
  Token Next();

 private:
  bool Take(std::string_view text);
  void ReadString(std::string_view closer, Token& token);
  void ReadNumber(Token& token);

  std::string_view line_;
  std::size_t at_ = 0;
};

}  // namespace gpuprof::impl
