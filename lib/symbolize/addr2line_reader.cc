#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "lib/base/names.h"
#include "lib/symbolize/line_reader.h"

namespace gpuprof::impl {
namespace {

// Returns its process id, or 0. It gets no environment, which could send it to the network.
pid_t StartAddr2line(std::string path, std::uint64_t address, int output) {
  std::string program = "addr2line";
  std::string flags = "-fie";
  std::string number = Hex(address);
  const std::array<char*, 5> arguments = {program.data(), flags.data(), path.data(), number.data()};
  const std::array<char*, 1> environment = {};
  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions) != 0) return 0;
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(),
                                 environment.data());
  posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? child : 0;
}

// Nothing if it stays silent for too long.
std::optional<std::string> ReadUntilClosed(int input) {
  constexpr int kPatienceMs = 20000;
  std::string text;
  for (std::array<char, 4096> buffer;;) {
    pollfd wanted = {input, POLLIN, 0};
    const int ready = poll(&wanted, 1, kPatienceMs);
    if (ready == 0) return std::nullopt;
    const ssize_t size = ready < 0 ? -1 : read(input, buffer.data(), buffer.size());
    if (size == 0) return text;
    if (size < 0 && errno != EINTR) return std::nullopt;
    if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
  }
}

std::optional<std::string> AskAddr2line(const std::string& path, std::uint64_t address) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const absl::Cleanup close_input = [&] { close(ends[0]); };
  const pid_t child = StartAddr2line(path, address, ends[1]);
  close(ends[1]);
  if (child == 0) return std::nullopt;
  std::optional<std::string> answer = ReadUntilClosed(ends[0]);
  if (!answer) kill(child, SIGKILL);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  return answer;
}

// Each frame is a function on one line, and "file:line (discriminator 1)" on the next.
InlinedFrames ParseAddr2line(const std::string& answer) {
  const std::vector<std::string> lines = absl::StrSplit(answer, '\n');
  InlinedFrames frames;
  for (std::size_t i = 0; i + 1 < lines.size(); i += 2) {
    CodeLocation& frame = frames.emplace_back();
    if (lines[i] != "??") frame.function = Demangle(lines[i]);
    const std::string place = lines[i + 1].substr(0, lines[i + 1].rfind(" (discriminator"));
    const std::size_t colon = place.rfind(':');
    if (absl::SimpleAtoi(place.substr(colon + 1), &frame.line) && frame.line != 0)
      frame.file = place.substr(0, colon);
  }
  return frames;
}

}  // namespace

LineReader Addr2lineReader(const std::string& path) {
  return [path](std::uint64_t address) -> std::optional<InlinedFrames> {
    InlinedFrames frames = ParseAddr2line(AskAddr2line(path, address).value_or(""));
    if (frames.empty()) return std::nullopt;
    return frames;
  };
}

}  // namespace gpuprof::impl
