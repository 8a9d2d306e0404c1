// Walks over a protobuf message without parsing what is nested in it.
#pragma once

#include <google/protobuf/io/coded_stream.h>

#include <cstdint>
#include <string_view>

namespace gpuprof::impl {

struct Field {
  int number = 0;
  bool delimited = false;
  std::uint64_t value = 0;  // of a varint or a fixed64
  std::string_view bytes;   // if delimited
};

// Calls fn(field) for each. Returns whether the message was sound to its end.
template <class F>
bool ForEachField(std::string_view message, F fn) {
  enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(message.data()),
                                            static_cast<int>(message.size()));
  const auto position = [&] { return static_cast<std::size_t>(in.CurrentPosition()); };
  while (position() < message.size()) {
    const std::uint32_t tag = in.ReadTag();
    const std::uint32_t type = tag & 7;
    Field field{static_cast<int>(tag >> 3), type == kDelimited, 0, {}};
    std::uint64_t size = 0;
    const bool read = type == kVarint      ? in.ReadVarint64(&field.value)
                      : type == kFixed64   ? in.ReadLittleEndian64(&field.value)
                      : type == kDelimited ? in.ReadVarint64(&size)
                                           : type == kFixed32 && in.Skip(4);
    if (!read || field.number == 0 || size > message.size() - position()) return false;
    field.bytes = message.substr(position(), size);
    in.Skip(static_cast<int>(size));
    fn(field);
  }
  return true;
}

// Real packets have far fewer. Parsing makes a large object of each, even of an empty one.
inline bool HasFewFields(std::string_view message) {
  constexpr int kMaxFields = 1 << 18;
  int fields = 0;
  ForEachField(message, [&](const Field&) { ++fields; });
  return fields <= kMaxFields;
}

template <class Message>
bool Parse(std::string_view bytes, Message& message) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace gpuprof::impl
