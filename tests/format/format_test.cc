#include <zstd.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "gpuprof.pb.h"
#include "lib/format/chunk_decoder.h"
#include "lib/format/fields.h"
#include "lib/format/wire.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using namespace std::string_literals;

std::string Bytes(const Synthetic& trace, std::size_t rows_per_chunk = 1 << 16) {
  std::string bytes;
  for (const impl::Segment& segment : trace.Segments(rows_per_chunk)) bytes += *segment.memory;
  return bytes;
}

Result<Trace> FromBytes(const std::string& bytes) {
  WriteFile("t", bytes);
  return Load({"t"});
}

std::string Framed(const std::string& packet) {
  std::string frame(ZSTD_compressBound(packet.size()), '\0');
  ZSTD_CCtx* context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  frame.resize(ZSTD_compress2(context, frame.data(), frame.size(), packet.data(), packet.size()));
  ZSTD_freeCCtx(context);
  return impl::Wire().Raw(impl::kFrameStart).Varint(frame.size()).Raw(frame).Take();
}

// Ten chunks of five launches.
Synthetic FiftyKernels() {
  Synthetic trace;
  for (std::int64_t i = 0; i < 50; ++i) trace.Kernel("k", 100 * i, 100 * i + 20, 100 * i + 50);
  return trace;
}

TEST_CASE("protobuf's generated code reads what the recorder writes by hand") {
  Synthetic trace;
  trace.Kernel("a\0\xFF"s, 100, 150, 400);
  format::File file;
  REQUIRE(file.ParseFromString(Bytes(trace)));
  REQUIRE(file.packet_size() == 3);
  std::string content(1 << 16, '\0');
  content.resize(ZSTD_decompress(content.data(), content.size(), file.packet(2).data(),
                                 file.packet(2).size()));
  format::Packet packet;
  REQUIRE(packet.ParseFromString(content));
  const format::Rows& kernels = packet.chunk().rows(0);
  const format::Shape& shape = packet.chunk().shapes(static_cast<int>(kernels.shape(0)));
  CHECK(kernels.gap_ns(0) == Synthetic::kOrigin + 150);
  CHECK(kernels.duration_ns(0) == 250);
  CHECK(shape.block_x() == 256);
  CHECK(packet.chunk().names(static_cast<int>(shape.name()) - 1) == "a\0\xFF"s);
}

TEST_CASE("a chunk's time bounds can be read from the head of its frame") {
  Synthetic trace = FiftyKernels();
  trace.Kernel("long", 5000, 5020, 9000);
  trace.Range("around", -40, 6000);
  trace.Kernel("short", 5100, 5120, 5130);
  const bool all_timed = GENERATE(true, false);
  if (!all_timed) trace.entries.back().row = {};
  format::File file;
  REQUIRE(file.ParseFromString(Bytes(trace, 100)));
  REQUIRE(file.packet_size() == 4);
  const auto bounds = [](const std::string& frame) {
    std::string head(1 << 16, '\0');
    ZSTD_inBuffer in{frame.data(), 64, 0};
    ZSTD_outBuffer out{head.data(), head.size(), 0};
    ZSTD_DCtx* context = ZSTD_createDCtx();
    ZSTD_decompressStream(context, &out, &in);
    ZSTD_freeDCtx(context);
    std::map<int, std::int64_t> fields;
    impl::ForEachField(head.substr(0, out.pos), [&](const impl::Field& field) {
      fields[field.number] = static_cast<std::int64_t>(field.value);
    });
    return std::vector{fields[format::Packet::kEarliestNsFieldNumber],
                       fields[format::Packet::kLatestNsFieldNumber]};
  };
  constexpr std::int64_t kOrigin = Synthetic::kOrigin;
  CHECK(bounds(file.packet(2)) == std::vector{kOrigin, kOrigin + 4950});
  CHECK(bounds(file.packet(3)) == std::vector{all_timed ? kOrigin - 40 : 0, kOrigin + 9000});
}

TEST_CASE("a file that is cut anywhere opens, and is partial") {
  const Scratch scratch;
  const std::string whole = Bytes(FiftyKernels(), 10);
  GPUPROF_CHECK(*FromBytes(whole), Kernels().Count() == 50);
  for (std::size_t size = 2; size < whole.size(); ++size) {
    const Result<Trace> cut = FromBytes(whole.substr(0, size));
    REQUIRE_OK(cut.status());
    REQUIRE(Outcome(*cut, Kernels().Count() <= 50) == "inconclusive");
  }
  CHECK(Measure(*FromBytes(whole.substr(0, whole.size() - 1)), Kernels().Count()).at_least == 45);
}

TEST_CASE("a flipped bit anywhere costs at most its chunk, and never goes unnoticed") {
  const Scratch scratch;
  const std::string whole = Bytes(FiftyKernels(), 10);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
    const Measured<std::int64_t> count = Measure(*FromBytes(damaged), Kernels().Count());
    REQUIRE(count.at_least >= 45);
    REQUIRE(count.value.value_or(50) == 50);  // zstd has a few bits that mean nothing
  }
}

TEST_CASE("a chunk that is missing whole is noticed, and one that is repeated counts once") {
  std::vector<impl::Segment> segments = FiftyKernels().Segments(10);
  segments.push_back(segments[5]);
  GPUPROF_CHECK(impl::Storage::MakeTrace(segments), Kernels().Count() == 50);
  segments.erase(segments.begin() + 4);
  CHECK_HAS(CoverageOf(impl::Storage::MakeTrace(segments)).Of(Source::kKernels),
            "missing from the file. (10 records)");
}

TEST_CASE("unknown fields and kinds are skipped, and a newer major version is refused by name") {
  const Scratch scratch;
  format::Packet packet;
  packet.set_format_major(1);
  packet.set_format_minor(7);
  const std::string base = Bytes(FiftyKernels());
  GPUPROF_CHECK(*FromBytes(base + Framed(packet.SerializeAsString() +
                                         impl::Wire().Bytes(99, "later").Take())),
                Kernels().Count() == 50);
  packet.set_format_major(2);
  CHECK_HAS(FromBytes(base + Framed(packet.SerializeAsString())).status(),
            "is in trace format 2, and gpuprof 1.");
}

TEST_CASE(
    "columns are read in each encoding that protobuf allows, and refused if they do not fit") {
  using format::Rows;
  using impl::Wire;
  const Scratch scratch;
  const auto with_rows = [](const Wire& rows) {
    const Wire chunk = Wire()
                           .Message(format::Chunk::kRowsFieldNumber, rows)
                           .Message(format::Chunk::kShapesFieldNumber, Wire().Number(1, 1))
                           .Bytes(format::Chunk::kNamesFieldNumber, "k");
    const Wire packet = Wire().Number(1, 1).Message(format::Packet::kChunkFieldNumber, chunk);
    return *FromBytes(Framed(packet.bytes()));
  };
  // Zigzag doubles these: the kernels take 5 and 300 ns.
  const Wire two =
      Wire().Bytes(Rows::kShapeFieldNumber, "\0\0"s).Bytes(Rows::kGapNsFieldNumber, "\2\2");
  const std::string five = Wire().Varint(10).Take();
  const std::string three_hundred = Wire().Varint(600).Take();
  constexpr int kDuration = Rows::kDurationNsFieldNumber;
  for (const Wire& rows : {Wire(two).Bytes(kDuration, five + three_hundred),
                           Wire(two).Bytes(kDuration, five).Bytes(kDuration, three_hundred),
                           Wire(two).Number(kDuration, 10).Number(kDuration, 600)}) {
    const Table table = MustTabulate(with_rows(rows), "cuda_gpu_kern_sum");
    CHECK(At(table, "k", "Total Time (ns)") == "305");
  }
  for (const std::string& column : {five, five + five + five, five + five + "\x80"}) {
    CHECK_HAS(CoverageOf(with_rows(Wire(two).Bytes(kDuration, column))).Of(Source::kKernels),
              "cut or damaged");
  }
}

TEST_CASE("hostile chunks are refused without taking the memory that they claim") {
  const Scratch scratch;
  const std::string base = Bytes(FiftyKernels());
  const auto is_damage = [&](const std::string& frame) {
    const Result<Trace> trace = FromBytes(base + frame);
    CHECK_HAS(CoverageOf(*trace).Of(Source::kKernels), "cut or damaged");
    CHECK(Measure(*trace, Kernels().Count()).at_least == 50);
  };
  const std::string claims_a_tebibyte = "\x28\xB5\x2F\xFD\xE4\0\0\0\0\0\1\0\0\1\0\0"s;
  is_damage(impl::Wire()
                .Raw(impl::kFrameStart)
                .Varint(claims_a_tebibyte.size())
                .Raw(claims_a_tebibyte)
                .Take());
  is_damage(impl::Wire()
                .Raw(impl::kFrameStart)
                .Varint(std::uint64_t{1} << 62)
                .Raw(claims_a_tebibyte)
                .Take());

  format::Packet packet;
  packet.set_format_major(1);
  packet.mutable_chunk()->add_rows()->add_shape(5);
  is_damage(Framed(packet.SerializeAsString()));
  std::string empty_shapes;
  for (int i = 0; i < 4000000; ++i) empty_shapes += "\x12\0"s;
  is_damage(Framed(
      impl::Wire().Number(1, 1).Bytes(format::Packet::kChunkFieldNumber, empty_shapes).Take()));

  packet.mutable_chunk()->add_shapes();
  packet.mutable_chunk()->mutable_rows(0)->mutable_shape()->Resize(1000000, 0);
  packet.mutable_chunk()->mutable_rows(0)->set_shape(0, 0);
  setenv("GPUPROF_READ_LIMIT", "8MiB", 1);
  CHECK_HAS(FromBytes(Framed(packet.SerializeAsString())).status(), "more than 8 MiB of memory");
  unsetenv("GPUPROF_READ_LIMIT");
}

TEST_CASE("a trace that lies beyond 4 GiB in its file is read") {
  const Scratch scratch;
  const std::string whole = Bytes(FiftyKernels(), 10);
  const std::size_t half = whole.find(impl::kFrameStart, whole.size() / 2);
  WriteFile("t", whole.substr(0, half));
  std::filesystem::resize_file("t", (std::uint64_t{1} << 32) + 5);
  std::ofstream("t", std::ios::binary | std::ios::app) << whole.substr(half);
  CHECK(Measure(MustLoad("t"), Kernels().Count()).at_least == 50);
}

TEST_CASE("Save replaces its own source, and a failed one changes nothing") {
  const Scratch scratch;
  REQUIRE_OK(FromBytes(Bytes(FiftyKernels()))->Save("t"));
  GPUPROF_CHECK(MustLoad("t"), Kernels().Count() == 50);
  CHECK_HAS(MustLoad("t").Save("no/folder"), "No such file");
  CHECK_HAS(MustLoad("t").Save("."), "not a regular file");
  CHECK_FALSE(Trace().Save("t").ok());
  CHECK(scratch.Files() == std::vector<std::string>{"t"});
}

TEST_CASE("a file that is not a trace gets one line that says what it looks like") {
  const Scratch scratch;
  for (const auto& [bytes, what] :
       {std::pair(""s, "it is empty"),
        {"{\"name\": 1}"s, "JSON"},
        {"{\"traceEvents\":"s, "is cut short"},
        {"Time (%),Name\n"s, "text, beginning \"Time (%),Name\""},
        {"\x1F\x8B\x08"s, "gzip"},
        {"\177ELF"s, "gpuprof run"},
        {"NVIDIA Tegra Profiler Report 2025"s, "nsys export --type sqlite t"},
        {"SQLite format 3\0"s, "It may be cut or damaged"},
        {"\1\2\3"s, "binary data"}}) {
    CHECK_HAS(FromBytes(bytes).status(), what);
    CHECK_LACKS(FromBytes(bytes).status(), std::string("\n"));
  }
  CHECK_HAS(Load({"absent"}).status(), "No such file");
  CHECK_HAS(Load({"."}).status(), "no .gpuprof files");
  CHECK(Outcome(*Load({}), Kernels().Count() == 0) == "inconclusive");
}

TEST_CASE("a column reads what protobuf writes, on both sides of every length") {
  std::vector<std::uint64_t> values = {UINT64_MAX};
  for (unsigned bit = 0; bit < 64; ++bit)
    values.insert(values.end(), {(std::uint64_t{1} << bit) - 1, std::uint64_t{1} << bit});
  impl::Wire wire;
  for (const std::uint64_t value : values) wire.Varint(value);
  const std::string bytes = wire.Take();
  impl::VarintReader column(bytes);
  for (const std::uint64_t value : values) CHECK(column.Next() == value);
}

}  // namespace
}  // namespace gpuprof::testing
