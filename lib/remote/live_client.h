// The command's side of lib/record/live/protocol.h.
#pragma once

#include <gpuprof/status.h>
#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

namespace gpuprof::impl {

struct ExpectedPeer {
  pid_t pid = 0;
  uid_t user = 0;
};

// Returns a trace's frames, from the first of the sockets on which `peer` answers. Anyone can give
// a socket such a name, so what others send is never used. A failure's sentences are printable,
// and call the process "it".
Result<std::string> AskForSnapshot(const std::vector<std::string>& sockets,
                                   const ExpectedPeer& peer, std::chrono::nanoseconds last);

}  // namespace gpuprof::impl
