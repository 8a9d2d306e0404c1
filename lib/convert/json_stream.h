// Reads a JSON file of any size in little memory, one value at a time.
#pragma once

#include <gpuprof/status.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/convert/unpacker.h"

namespace gpuprof::impl {

// A string or a number. Writers disagree on which is which, so either reads as both.
class JsonScalar {
 public:
  explicit JsonScalar(std::string_view text) : text_(text) {}
  explicit JsonScalar(std::int64_t integer) : integer_(integer) {}

  // Empty for an integer.
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::optional<std::int64_t> Integer() const;
  // A thousand times the number, rounded. It is exact where a double would lose the last digits.
  [[nodiscard]] std::optional<std::int64_t> Thousandfold() const;

 private:
  std::string_view text_;
  std::optional<std::int64_t> integer_;
};

// The way from the root to a value: a step for each object or array that it lies in.
struct JsonStep {
  std::string key;        // empty in an array
  std::size_t index = 0;  // among its siblings
  bool in_array = false;
};
using JsonPath = std::vector<JsonStep>;

class JsonHandler {
 public:
  virtual ~JsonHandler() = default;
  // Nulls and booleans are passed over. `path` is never empty.
  virtual void OnScalar(const JsonPath& path, const JsonScalar& value) = 0;
  // An object or array at `path` has ended.
  virtual void OnEnd(const JsonPath& path) = 0;
};

// How a file fell short. The handler has been given all that came before.
struct JsonDamage {
  std::string what;           // such as "is cut short"; empty for a sound file
  bool may_be_wrong = false;  // what was read may differ from what was written
};

// Fails if the file cannot be read, or would take far more work or memory than a trace of its size.
// `name` is for messages.
Result<JsonDamage> StreamJson(Unpacker& input, const std::string& name, JsonHandler& handler);

}  // namespace gpuprof::impl
