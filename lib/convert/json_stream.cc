#include "lib/convert/json_stream.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/convert/json_mender.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMaxJsonDepth = 64;
constexpr std::size_t kMaxJsonKeyBytes = 64;
// The parser keeps all that it has read since the last string or number.
constexpr std::size_t kMaxJsonTokenBytes = 4 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The mended text of a file, byte by byte.
class JsonBytes {
 public:
  explicit JsonBytes(Unpacker& input) : input_(input) {}

  // As much of an input iterator as the parser uses. One without bytes is the end.
  struct Iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    char operator*() const { return *bytes->next_; }
    Iterator& operator++() {
      ++bytes->next_;
      return *this;
    }
    bool operator!=(const Iterator& /*end*/) const {
      return bytes->next_ != bytes->end_ || bytes->Refill();
    }
    bool operator==(const Iterator& end) const { return !(*this != end); }

    JsonBytes* bytes = nullptr;
  };

  void NoteToken() { since_token_ = 0; }
  [[nodiscard]] bool overlong() const { return since_token_ > kMaxJsonTokenBytes; }
  // Whether the parser asked for more than there is.
  [[nodiscard]] bool exhausted() const { return input_ended_ && text_.empty(); }
  // Of the unpacked file, to within a block.
  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  bool Refill() {
    since_token_ += text_.size();
    text_.clear();
    while (text_.empty() && !input_ended_ && !overlong()) {
      std::string_view block = input_.Next();
      input_ended_ = block.empty();
      if (position_ == 0 && StartsWith(block, kByteOrderMark))
        block.remove_prefix(kByteOrderMark.size());
      position_ += block.size();
      mender_.Mend(block, text_);
    }
    next_ = text_.data();
    end_ = next_ + text_.size();
    return !text_.empty();
  }

  Unpacker& input_;
  JsonMender mender_;
  std::string text_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  std::uint64_t position_ = 0;
  std::size_t since_token_ = 0;
  bool input_ended_ = false;
};

// Follows the path through the parser's events, whose names these methods have.
class JsonWalker {
 public:
  using Json = nlohmann::json;

  JsonWalker(JsonBytes& bytes, JsonHandler& handler) : bytes_(bytes), handler_(handler) {}

  [[nodiscard]] bool too_deep() const { return path_.size() > kMaxJsonDepth; }

  bool null() { return Advance(); }
  bool boolean(bool /*value*/) { return Advance(); }
  bool binary(Json::binary_t& /*value*/) { return Advance(); }
  bool number_integer(std::int64_t value) { return Give(JsonScalar(value)); }
  bool number_unsigned(std::uint64_t value) {
    return Give(JsonScalar(static_cast<std::int64_t>(value)));
  }
  bool number_float(double /*rounded*/, const std::string& text) { return Give(JsonScalar(text)); }
  bool string(std::string& text) { return Give(JsonScalar(text)); }
  bool key(std::string& text) {
    bytes_.NoteToken();
    path_.back().key.assign(text, 0, kMaxJsonKeyBytes);
    return true;
  }
  bool start_object(std::size_t /*size*/) { return Open(false); }
  bool start_array(std::size_t /*size*/) { return Open(true); }
  bool end_object() { return Close(); }
  bool end_array() { return Close(); }
  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    return false;
  }

 private:
  bool Advance() {
    if (!path_.empty()) ++path_.back().index;
    return true;
  }
  bool Give(const JsonScalar& value) {
    bytes_.NoteToken();
    if (!path_.empty()) handler_.OnScalar(path_, value);
    return Advance();
  }
  bool Open(bool array) {
    path_.emplace_back().in_array = array;
    return !too_deep();
  }
  bool Close() {
    path_.pop_back();
    handler_.OnEnd(path_);
    return Advance();
  }

  JsonBytes& bytes_;
  JsonHandler& handler_;
  JsonPath path_;
};

bool AllDigits(std::string_view text) {
  return std::all_of(text.begin(), text.end(),
                     [](char c) { return absl::ascii_isdigit(static_cast<unsigned char>(c)); });
}

std::optional<std::int64_t> TimesAThousand(std::int64_t whole, std::int64_t thousandths) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(whole, 1000, &result) ||
      __builtin_add_overflow(result, thousandths, &result))
    return std::nullopt;
  return result;
}

}  // namespace

std::optional<std::int64_t> JsonScalar::Integer() const {
  if (integer_) return integer_;
  if (std::int64_t parsed = 0; absl::SimpleAtoi({text_.data(), text_.size()}, &parsed))
    return parsed;
  const std::optional<std::int64_t> scaled = Thousandfold();
  return scaled && *scaled % 1000 == 0 ? std::optional(*scaled / 1000) : std::nullopt;
}

std::optional<std::int64_t> JsonScalar::Thousandfold() const {
  if (integer_) return TimesAThousand(*integer_, 0);
  // The parser writes the point as the program's locale does.
  const std::size_t point = std::min(text_.find_first_of(".,"), text_.size());
  const std::string_view digits = text_.substr(0, point);
  const std::string_view fraction = text_.substr(std::min(point + 1, text_.size()));
  std::int64_t whole = 0;
  if (AllDigits(digits) && AllDigits(fraction) &&
      absl::SimpleAtoi({digits.data(), digits.size()}, &whole)) {
    std::int64_t ten_thousandths = 0;
    for (std::size_t i = 0; i < 4; ++i)
      ten_thousandths = 10 * ten_thousandths + (i < fraction.size() ? fraction[i] - '0' : 0);
    return TimesAThousand(whole, (ten_thousandths + 5) / 10);
  }
  // It has a sign or an exponent, or is no number.
  constexpr double kLargest = 9e15;
  std::string text(text_);
  std::replace(text.begin(), text.end(), ',', '.');
  double number = 0;
  if (!absl::SimpleAtod(text, &number) || !(std::abs(number) < kLargest)) return std::nullopt;
  const double floor = std::floor(number);
  return TimesAThousand(static_cast<std::int64_t>(floor), std::llround((number - floor) * 1000));
}

Result<JsonDamage> StreamJson(Unpacker& input, const std::string& name, JsonHandler& handler) {
  JsonBytes bytes(input);
  JsonWalker walker(bytes, handler);
  const bool parsed =
      nlohmann::json::sax_parse(JsonBytes::Iterator{&bytes}, JsonBytes::Iterator{}, &walker);
  const auto refuse = [&](const std::string& what) {
    return Status(StatusCode::kResourceExhausted,
                  absl::StrCat(Quoted(name), " ", what, ", which no trace does."),
                  "Export it again.");
  };
  if (walker.too_deep()) return refuse(absl::StrCat("nests more than ", kMaxJsonDepth, " deep"));
  if (bytes.overlong())
    return refuse("holds a value of more than " + HumanBytes(kMaxJsonTokenBytes));
  // Only gzip's checksum, at the very end, tells whether what came before an error was sound.
  while (!input.Next().empty()) continue;
  if (!input.status().ok()) return input.status();
  if (input.failed_checksum()) return JsonDamage{"is damaged: it fails gzip's checksum", true};
  if (!parsed && !bytes.exhausted()) {
    return JsonDamage{"is damaged: it stops being JSON within its first " +
                      HumanBytes(static_cast<double>(bytes.position()))};
  }
  return JsonDamage{parsed && !input.damaged() ? "" : "is cut short"};
}

}  // namespace gpuprof::impl
