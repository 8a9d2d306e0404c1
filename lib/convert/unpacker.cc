#include "lib/convert/unpacker.h"

#include <zlib.h>

#include <new>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kUnpackerBlockBytes = 64 << 10;
constexpr std::string_view kGzipMagic = "\x1F\x8B";
// Traces unpack to 10 to 30 times their size, and gzip allows about 1,000.
constexpr std::uint64_t kMaxExpansion = 256;
constexpr std::uint64_t kAlwaysUnpackedBytes = 16 << 20;

}  // namespace

Unpacker::Unpacker(std::string_view head, const File* file) : head_(head), file_(file) {
  if (!StartsWith(head, kGzipMagic)) return;
  constexpr int kWithGzipHeader = 16;
  unpacked_.resize(kUnpackerBlockBytes);
  gzip_ = std::make_unique<z_stream>();
  if (inflateInit2(gzip_.get(), MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
}

Unpacker::~Unpacker() {
  if (gzip_) inflateEnd(gzip_.get());
}

std::string_view Unpacker::NextPacked() {
  if (!head_.empty()) {
    const std::string_view block = head_.substr(0, kUnpackerBlockBytes);
    head_.remove_prefix(block.size());
    return block;
  }
  if (file_ == nullptr) return {};
  Result<std::string> block = file_->ReadAll(kUnpackerBlockBytes);
  if (!block.ok()) {
    status_ = block.status();
    return {};
  }
  packed_ = *std::move(block);
  return packed_;
}

std::string_view Unpacker::Next() {
  if (!gzip_) return status_.ok() ? NextPacked() : std::string_view();
  std::string_view block;
  while (block.empty() && !ended_) block = Inflate();
  if (unpacked_bytes_ <= kAlwaysUnpackedBytes + kMaxExpansion * packed_bytes_) return block;
  ended_ = true;
  status_ = {
      StatusCode::kResourceExhausted,
      absl::StrCat(file_ != nullptr ? Quoted(file_->path()) : "The file", " unpacks to more than ",
                   kMaxExpansion, " times its size, which no trace does."),
      "If you trust it, unpack it first."};
  return {};
}

std::string_view Unpacker::Inflate() {
  z_stream& stream = *gzip_;
  bool out_of_input = false;
  if (stream.avail_in == 0) {
    const std::string_view block = NextPacked();
    // zlib only reads through this pointer.
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(block.data()));
    stream.avail_in = static_cast<uInt>(block.size());
    out_of_input = block.empty();
  }
  // Gzip files may be joined. Anything else that follows is padding.
  if (std::exchange(between_members_, false)) {
    ended_ = out_of_input || static_cast<char>(*stream.next_in) != kGzipMagic[0];
    if (ended_) return {};
    inflateReset(&stream);
  }
  stream.next_out = reinterpret_cast<Bytef*>(unpacked_.data());
  stream.avail_out = static_cast<uInt>(unpacked_.size());
  const uInt offered = stream.avail_in;
  const int result = inflate(&stream, Z_NO_FLUSH);
  const std::size_t size = unpacked_.size() - stream.avail_out;
  packed_bytes_ += offered - stream.avail_in;
  unpacked_bytes_ += size;

  between_members_ = result == Z_STREAM_END;
  if (result != Z_OK && result != Z_STREAM_END) {
    ended_ = damaged_ = true;
    // zlib has no code of its own for "incorrect data check" and "incorrect length check".
    failed_checksum_ = stream.msg != nullptr && Contains(stream.msg, " check");
  }
  return {unpacked_.data(), size};
}

}  // namespace gpuprof::impl
