// The trace reader. Random bytes would never pass a checksum, so an input that does not begin as a
// trace does is taken as packets, parted by the marker, and framed here.

#include <zstd.h>

#include "absl/strings/str_split.h"
#include "lib/format/storage.h"
#include "lib/format/wire.h"
#include "tests/fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gpuprof::impl;
  static ZSTD_CCtx* const context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  setenv("GPUPROF_READ_LIMIT", "16MiB", 0);
  std::string bytes(data, data + size);
  if (bytes.rfind(kFrameStart, 0) != 0) {
    Wire frames;
    for (const auto packet : absl::StrSplit(bytes, std::string(kFrameStart))) {
      std::string frame(ZSTD_compressBound(packet.size()), '\0');
      frame.resize(
          ZSTD_compress2(context, frame.data(), frame.size(), packet.data(), packet.size()));
      frames.Raw(kFrameStart).Varint(frame.size()).Raw(frame);
    }
    bytes = frames.Take();
  }
  gpuprof::testing::Exercise(
      Storage::MakeTrace({Segment::InMemory(std::make_shared<const std::string>(bytes))}));
  return 0;
}
