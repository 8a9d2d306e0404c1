// The trace's descriptor never gets in the way of the program's own.

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

int DescriptorOf(const std::string& path) {
  namespace fs = std::filesystem;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd")) {
    std::error_code error;
    if (fs::equivalent(entry, path, error)) return std::stoi(entry.path().filename());
  }
  return -1;
}

TEST_CASE("a file that takes the number of the trace's descriptor is left alone") {
  UseStandin();
  const Scratch scratch;
  WriteFile("mine", "precious");
  int taken = -1;
  {
    Session session(Options().SetOutput("t"));
    Launch(1);
    std::ignore = session.Snapshot();  // so that the writer is idle
    taken = DescriptorOf("t");
    REQUIRE(dup2(open("mine", O_RDWR), taken) == taken);
    Launch(2);
    CHECK_HAS(Check(session.Stop(), Kernels().Count() == 3), "closed gpuprof's descriptor");
  }
  CHECK(fcntl(taken, F_GETFD) != -1);
  CHECK(ReadFile("mine") == "precious");
  GPUPROF_CHECK(MustLoad("t"), Kernels().Count() == 3);
}

TEST_CASE("the trace does not take the place of a closed standard output") {
  const Scratch scratch;
  const Finished child = InChild([] {
    standin::Install();
    close(STDOUT_FILENO);
    Session session(Options().SetOutput("t"));
    Launch(1);
    std::ignore = session.Snapshot();
    const std::string noise(4096, 'x');
    if (write(STDOUT_FILENO, noise.data(), noise.size()) > 0) std::_Exit(1);
  });
  CHECK(child.code == 0);
  GPUPROF_CHECK(MustLoad("t"), Kernels().Count() == 1);
}

}  // namespace
}  // namespace gpuprof::testing
