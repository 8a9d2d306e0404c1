// Turns what Kineto writes into JSON that a strict parser takes.
//
// Kineto prints its traces with format strings. Some releases leave bare words such as inf and N/A,
// keys without values, commas before a closing bracket, and names with bare quotes or backslashes,
// control characters or broken UTF-8. White space is dropped too, since the parser would keep a
// copy of each run of it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gpuprof::impl {

class JsonMender {
 public:
  // Appends the next block's mended text. Its last line may wait for the block after it, so an
  // empty block must mark the end.
  void Mend(std::string_view block, std::string& out);

 private:
  void MendLine(std::string_view line, std::string& out);
  void MendText(std::string_view text, std::string& out);
  // Each takes a prefix of `text`, and returns its length.
  std::size_t TakeStringPart(std::string_view text, std::string& out);
  std::size_t TakeEscapePart(char next, std::string& out);
  std::size_t TakeContinuation(char next, std::string& out);
  std::size_t TakeWordPart(std::string_view text, std::string& out);
  void TakePunctuation(char c, std::string& out);

  bool in_string_ = false;
  bool in_name_ = false;  // one whose end is known, so that no quote ends it
  bool after_colon_ = false;
  bool comma_waits_ = false;
  std::string line_;       // one that has not ended yet
  std::string escape_;     // likewise, from its backslash on
  std::string word_;       // likewise, a number or a literal
  std::string character_;  // likewise, the first bytes of one in UTF-8
};

}  // namespace gpuprof::impl
