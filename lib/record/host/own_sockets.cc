#include "lib/record/host/own_sockets.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace gpuprof::impl {

std::shared_ptr<const File> OwnSockets::Open(const std::function<int()>& make) {
  const File* socket = nullptr;
  {
    const MutexLock lock(mutex_);
    int fd = make();
    // The program may still print to a standard stream that it has closed.
    if (fd >= 0 && fd <= STDERR_FILENO) {
      const File standard(fd, {});
      fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    if (fd < 0) return nullptr;
    absl::Cleanup close_if_out_of_memory = [fd] { close(fd); };
    auto file = std::make_unique<const File>(fd, "socket");
    std::move(close_if_out_of_memory).Cancel();
    socket = open_.emplace_back(std::move(file)).get();
  }
  return {socket, [this](const File* unused) { Close(unused); }};
}

void OwnSockets::Close(const File* socket) {
  const MutexLock lock(mutex_);
  const auto is_it = [&](const auto& other) { return other.get() == socket; };
  open_.erase(std::remove_if(open_.begin(), open_.end(), is_it), open_.end());
}

// The objects stay, and find their descriptors lost.
void OwnSockets::CloseInChild() {
  const MutexLock lock(mutex_);
  for (const auto& socket : open_) {
    if (!socket->Lost()) close(socket->fd());
  }
}

}  // namespace gpuprof::impl
