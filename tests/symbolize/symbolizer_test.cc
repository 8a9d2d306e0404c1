#include "lib/symbolize/symbolizer.h"

#include <filesystem>
#include <string>

#include "absl/strings/escaping.h"
#include "lib/symbolize/library_code.h"
#include "lib/symbolize/line_reader.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

// As tests/CMakeLists.txt links it.
constexpr char kLocatedBuildId[] = "0123456789abcdef";
constexpr char kLocatedFrames[] = "Inlined located.cc:100, main located.cc:200, ";

std::uint64_t AddressInLocated() { return std::stoull(Run({Built("bin/located")}).out) - 1; }

// Compilers differ in whether an inlined function's name has its parameters.
std::string FramesText(const impl::InlinedFrames& frames) {
  std::string text;
  for (const impl::CodeLocation& frame : frames) {
    text += frame.function.substr(0, frame.function.find('(')) + " " +
            std::string(impl::FileName(frame.file)) + ":" + std::to_string(frame.line) + ", ";
  }
  return text;
}

TEST_CASE("libdw and addr2line each give an address's inlined frames") {
  const auto make_reader = GENERATE(impl::LibdwReader, impl::Addr2lineReader);
  const impl::LineReader reader = make_reader(Built("bin/located"));
  REQUIRE(reader);
  CHECK(FramesText(reader(AddressInLocated()).value_or(impl::InlinedFrames())) == kLocatedFrames);
}

TEST_CASE("a stripped program's separate debug file is found") {
  namespace fs = std::filesystem;
  const Scratch scratch;
  const auto [debug_file, folder] = GENERATE(table<const char*, const char*>({
      {"bin/app.debug", ""},
      {"bin/.debug/app.debug", ""},
      {"bin/linked.dbg", ""},
      {"symbols/app.debug", "symbols"},
      {"symbols/linked.dbg", "symbols"},
      {"symbols/.build-id/01/23456789abcdef.debug", "symbols"},
  }));
  INFO(debug_file);
  fs::create_directories("bin");
  fs::create_directories(fs::path(debug_file).parent_path());
  const std::string program = Built("bin/located");
  REQUIRE(Run({"objcopy", "--only-keep-debug", program, "linked.dbg"}).code == 0);
  REQUIRE(Run({"objcopy", "-S", "--add-gnu-debuglink=linked.dbg", program, "bin/app"}).code == 0);
  impl::ModuleInfo module{fs::absolute("bin/app"), absl::HexStringToBytes(kLocatedBuildId)};
  const auto resolve = [&, where = folder] {
    return impl::MakeResolver(where)(module, AddressInLocated());
  };
  CHECK(FramesText(resolve()) == " :0, ");
  fs::rename("linked.dbg", debug_file);
  CHECK(FramesText(resolve()) == kLocatedFrames);

  module.build_id.back() = 0;
  CHECK(FramesText(resolve()) == " :0, ");
  CHECK_HAS(resolve()[0].problem, "is not the build that was recorded");
}

TEST_CASE("the user's code is told from CUDA's and from libraries") {
  using impl::Author;
  const auto of = [](const char* function, const char* file = "") {
    return impl::AuthorOf({function, file, 1, ""});
  };
  CHECK(of("main", "/home/me/app.cu") == Author::kUser);
  CHECK(of("cudaCheck(cudaError, char const*, int)") == Author::kUser);
  CHECK(of("void solver::step<thrust::device_ptr<float> >(int)") == Author::kUser);
  CHECK(of("std::vector<int> load(char const*)") == Author::kUser);
  CHECK(of("cudaError cudaMalloc<float>(float**, unsigned long)") == Author::kPlumbing);
  CHECK(of("__device_stub__Z5scalePf(float*)") == Author::kPlumbing);
  CHECK(of("fill", "/usr/include/c++/12/bits/stl_algobase.h") == Author::kPlumbing);
  CHECK(of("void thrust::THRUST_300001_SM_900_NS::sort<int*>(int*, int*)") == Author::kLibrary);
  CHECK(of("cudaError cub::DeviceReduce::Reduce<int>(void*) [clone .isra.0]") == Author::kLibrary);
  CHECK(of("int thrust::reference<int>::get(int) const") == Author::kLibrary);
  CHECK(impl::IsOffsetInLibrary({"libcublas.so.13+0x218159", "", 0, ""}));
  CHECK_FALSE(impl::IsOffsetInLibrary({"app+0x338A2", "", 0, ""}));
  CHECK(of("doit", "/usr/local/cuda/include/cccl/cub/util_device.cuh") == Author::kLibrary);
  CHECK(impl::AuthorOfModule("/usr/lib/x86_64-linux-gnu/libc.so.6") == Author::kPlumbing);
  CHECK(impl::AuthorOfModule("/env/bin/python3.12") == Author::kPlumbing);
  CHECK(impl::AuthorOfModule("/env/lib/site-packages/cupy/_core.so") == Author::kLibrary);
  CHECK(impl::AuthorOfModule("/usr/local/cuda/lib64/libcublas.so.13") == Author::kLibrary);
  CHECK(impl::AuthorOfModule("/usr/bin/solver") == Author::kUser);
  CHECK(impl::AuthorOfModule("/home/me/build/libsolver.so") == Author::kUser);
}

}  // namespace
}  // namespace gpuprof::testing
