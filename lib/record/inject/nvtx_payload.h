// NVTX's payload extension, with which libraries such as NCCL describe their calls. Its types are
// spelled out here, since toolkits before 12.9 lack its header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace gpuprof::impl {

struct NvtxPayload {
  std::uint64_t schema;
  std::size_t size;
  const void* bytes;
};

struct NvtxSchemaEntry {
  std::uint64_t flags, type;
  const char* name;
  const char* description;
  std::uint64_t array_length, offset;
  const void* semantics;
  const void* reserved;
};

struct NvtxSchema {
  std::uint64_t fields;  // bits that say which of these are set
  const char* name;
  std::uint64_t type, flags;
  const NvtxSchemaEntry* entries;
  std::size_t entry_count, static_size, alignment;
  std::uint64_t id;
};

struct NvtxExtension {
  struct Segment {
    std::size_t id, slot_count;
    std::intptr_t* slots;
  };
  std::uint16_t nvtx_version, struct_size, module, compatibility;
  std::size_t segment_count;
  Segment* segments;
};

inline constexpr std::uint16_t kNvtxPayloadModule = 2;
// An event's payload of this type points to NvtxPayloads, and its reserved field counts them.
inline constexpr auto kNvtxPayloadTypeExtended = static_cast<std::int32_t>(0xDFBD0009);

// Returns the schema's id.
std::uint64_t RegisterPayloadSchema(const void* domain, const NvtxSchema* schema);

struct PayloadFacts {
  std::optional<std::int64_t> bytes;  // such as a collective's size
  const char* message = nullptr;
};
PayloadFacts ReadPayloads(const void* domain, const NvtxPayload* payloads, std::size_t count);

}  // namespace gpuprof::impl
