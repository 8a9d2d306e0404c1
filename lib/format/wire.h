// Writes protobuf fields with protobuf's inline encoders alone. The recorder cannot use generated
// code, because the static protobuf library that it needs may not be position-independent.
#pragma once

#include <google/protobuf/io/coded_stream.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace gpuprof::impl {

inline constexpr std::size_t kMaxVarintBytes = 10;

inline std::uint8_t* PutVarint(std::uint64_t value, std::uint8_t* out) {
  return google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, out);
}

// `difference` is a signed number in two's complement.
inline std::uint64_t ZigZag(std::uint64_t difference) {
  return difference << 1 ^ (0 - (difference >> 63));
}

class Wire {
 public:
  Wire& Varint(std::uint64_t value) {
    std::uint8_t bytes[kMaxVarintBytes];
    out_.append(bytes, PutVarint(value, bytes));
    return *this;
  }
  // Written even if it is zero.
  Wire& Present(int field, std::uint64_t value) { return Tag(field, 0).Varint(value); }
  template <class T>
  Wire& Number(int field, T value) {
    return value == T{} ? *this : Present(field, static_cast<std::uint64_t>(value));
  }
  Wire& Fixed64(int field, std::uint64_t value) {
    std::uint8_t bytes[8];
    Tag(field, 1).out_.append(
        bytes, google::protobuf::io::CodedOutputStream::WriteLittleEndian64ToArray(value, bytes));
    return *this;
  }
  // The head of a field of `size` bytes, which the caller appends.
  Wire& Length(int field, std::size_t size) { return Tag(field, 2).Varint(size); }
  Wire& Bytes(int field, std::string_view bytes) { return Length(field, bytes.size()).Raw(bytes); }
  Wire& Message(int field, const Wire& message) { return Bytes(field, message.out_); }
  Wire& Raw(std::string_view bytes) {
    out_ += bytes;
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return out_; }
  std::string Take() { return std::move(out_); }

 private:
  Wire& Tag(int field, int type) {
    return Varint(static_cast<std::uint64_t>(field) << 3 | static_cast<std::uint64_t>(type));
  }

  std::string out_;
};

}  // namespace gpuprof::impl
