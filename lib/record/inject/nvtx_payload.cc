#include "lib/record/inject/nvtx_payload.h"

#include <strings.h>

#include <cstring>

#include "lib/base/guard.h"
#include "lib/record/session/runtime.h"

namespace gpuprof::impl {
namespace {

constexpr std::uint64_t kHasEntries = 1 << 4;
constexpr std::uint64_t kHasId = 1 << 8;
constexpr std::uint64_t kArrayOrPointerFlags = 0x7E;
constexpr std::uint64_t kIsMessage = 1 << 10;
constexpr std::uint64_t kRegisteredString = 80;

// Of a plain number or a handle; 0 for the other types.
std::size_t WidthOf(const NvtxSchemaEntry& entry) {
  if ((entry.flags & kArrayOrPointerFlags) != 0) return 0;
  switch (entry.type) {
    case 5:   // int
    case 6:   // unsigned
    case 15:  // int32_t
    case 16:  // uint32_t
      return 4;
    case 7:   // long
    case 8:   // unsigned long
    case 9:   // long long
    case 10:  // unsigned long long
    case 17:  // int64_t
    case 18:  // uint64_t
    case 22:  // size_t
    case kRegisteredString:
      return 8;
    default:
      return 0;
  }
}

// NCCL calls it "Message size [bytes]".
bool NamesBytes(const char* name) {
  return name != nullptr && strcasestr(name, "bytes") != nullptr;
}

void FindFields(const NvtxSchema& schema, PayloadSchema& found) {
  // An entry without an offset follows the one before it, if that one's width is known.
  std::optional<std::size_t> next = 0;
  for (std::size_t i = 0; i < schema.entry_count || schema.entry_count == 0; ++i) {
    const NvtxSchemaEntry& entry = schema.entries[i];
    if (entry.type == 0) break;
    const std::size_t width = WidthOf(entry);
    std::optional<std::size_t> at;
    if (entry.offset != 0) {
      at = entry.offset;
    } else if (next && width != 0) {
      at = (*next + width - 1) / width * width;
    }
    next = at && width != 0 ? std::optional(*at + width) : std::nullopt;
    if (!next) continue;
    if (entry.type == kRegisteredString) {
      if ((entry.flags & kIsMessage) != 0) found.message_at = at;
    } else if (NamesBytes(entry.name) && !found.size_at) {
      found.size_at = at;
      found.size_width = width;
    }
  }
}

template <class T>
std::optional<T> FieldOf(const NvtxPayload& payload, std::optional<std::size_t> at) {
  if (!at || payload.size < sizeof(T) || *at > payload.size - sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, static_cast<const char*>(payload.bytes) + *at, sizeof(T));
  return value;
}

}  // namespace

std::uint64_t RegisterPayloadSchema(const void* domain, const NvtxSchema* schema) {
  if (schema == nullptr) return 0;
  PayloadSchema known{domain, Runtime::Get().injection().next_schema_id++};
  if ((schema->fields & kHasId) != 0 && schema->id != 0) known.id = schema->id;
  if ((schema->fields & kHasEntries) != 0 && schema->entries != nullptr) FindFields(*schema, known);
  Quietly([&] { Runtime::Get().injection().payload_schemas.Intern(known); });
  return known.id;
}

PayloadFacts ReadPayloads(const void* domain, const NvtxPayload* payloads, std::size_t count) {
  PayloadFacts facts;
  for (std::size_t i = 0; payloads != nullptr && i < count; ++i) {
    const NvtxPayload& payload = payloads[i];
    const PayloadSchema* schema =
        Runtime::Get().injection().payload_schemas.Find({domain, payload.schema});
    if (schema == nullptr || payload.bytes == nullptr) continue;
    if (schema->size_width == 8) {
      facts.bytes = FieldOf<std::int64_t>(payload, schema->size_at);
    } else if (schema->size_width == 4) {
      facts.bytes = FieldOf<std::uint32_t>(payload, schema->size_at);
    }
    facts.message = FieldOf<const char*>(payload, schema->message_at).value_or(facts.message);
  }
  return facts;
}

}  // namespace gpuprof::impl
