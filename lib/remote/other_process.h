// What /proc tells of another process.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace gpuprof::impl {

struct OtherProcess {
  pid_t pid = 0;
  pid_t own_pid = 0;  // by which it knows itself, in a container
  pid_t parent = 0;
  uid_t user = 0;  // effective
  char state = 0;  // as ps shows it
  std::string program;

  // Nothing if there is none. A thread's id stands for its process.
  static std::optional<OtherProcess> Find(pid_t id);

  // Printable: "process 1234 (python3)".
  [[nodiscard]] std::string Label() const;
  [[nodiscard]] bool Ended() const { return state == 'Z' || state == 'X'; }
  [[nodiscard]] bool Stopped() const { return state == 'T' || state == 't'; }
  // Its children, theirs, and so on.
  [[nodiscard]] std::vector<OtherProcess> Descendants() const;
  // As it was when the process began. Empty if that cannot be read.
  [[nodiscard]] std::string Variable(const std::string& name) const;
  // The names of the sockets of its live Sessions, the oldest first.
  [[nodiscard]] std::vector<std::string> LiveSockets() const;
  // Whether it is known to have other network interfaces, and so other abstract sockets.
  [[nodiscard]] bool InOtherNetworkNamespace() const;
};

}  // namespace gpuprof::impl
