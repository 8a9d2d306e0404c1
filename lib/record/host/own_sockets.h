// gpuprof's sockets. A forked child closes its copies, or it would keep their names and their
// connections alive, with nobody to answer.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/mutex.h"

namespace gpuprof::impl {

// Thread-safe. It must outlive the sockets.
class OwnSockets {
 public:
  // `make` returns a descriptor that closes on exec, or -1, and must not wait. No fork can come
  // between it and the socket's being listed. Null, with errno set, on failure.
  std::shared_ptr<const File> Open(const std::function<int()>& make);

  Mutex& mutex_for_fork() ABSL_LOCK_RETURNED(mutex_) { return mutex_; }
  void CloseInChild();

 private:
  void Close(const File* socket);

  Mutex mutex_;
  std::vector<std::unique_ptr<const File>> open_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
