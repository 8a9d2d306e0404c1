#include "lib/symbolize/symbolizer.h"

#include <unistd.h>

#include <atomic>
#include <map>
#include <memory>
#include <tuple>
#include <utility>

#include "lib/base/mutex.h"
#include "lib/symbolize/debug_files.h"
#include "lib/symbolize/library_code.h"
#include "lib/symbolize/line_reader.h"

namespace gpuprof::impl {
namespace {

class ResolvedModule {
 public:
  ResolvedModule(const ModuleInfo& module, const std::string& folder) {
    const DebugFile file = FindDebugFile(module, folder);
    problem_ = file.problem;
    if (file.path.empty()) return;
    reader_ = LibdwReader(file.path);
    // addr2line names the nearest symbol, which in a stripped file is another function's. And it
    // reads the file anew for each address, which for a framework's library takes seconds.
    const bool suits_addr2line = file.has_symbols && AuthorOfModule(module.path) == Author::kUser;
    if (!reader_ && suits_addr2line) reader_ = Addr2lineReader(file.path);
  }

  const InlinedFrames& At(std::uint64_t address) {
    const auto [known, fresh] = known_.try_emplace(address);
    if (fresh) known->second = Read(address);
    return known->second;
  }

 private:
  InlinedFrames Read(std::uint64_t address) {
    if (reader_) {
      if (std::optional<InlinedFrames> frames = reader_(address)) return std::move(*frames);
      reader_ = nullptr;
      problem_ =
          "Addresses stay unresolved, since libdw is not installed and addr2line gave no answer. "
          "Install elfutils or binutils.";
    }
    return {CodeLocation{"", "", 0, problem_}};
  }

  LineReader reader_;
  std::string problem_;
  std::map<std::uint64_t, InlinedFrames> known_;
};

struct ResolvedModules {
  Mutex mutex;
  // By path and build id.
  std::map<std::pair<std::string, std::string>, ResolvedModule> modules ABSL_GUARDED_BY(mutex);
};

}  // namespace

Resolver MakeResolver(const std::string& folder) {
  return [all = std::make_shared<ResolvedModules>(), folder](const ModuleInfo& module,
                                                             std::uint64_t address) {
    const MutexLock lock(all->mutex);
    const auto entry = all->modules.try_emplace({module.path, module.build_id}, module, folder);
    return entry.first->second.At(address - module.bias);
  };
}

Resolver SharedResolver() {
  struct Shared {
    const Shared* parents;  // kept, or a leak checker would report it
    pid_t owner = getpid();
    Resolver resolver = MakeResolver("");
  };
  // A forked child makes its own, since another thread may have held the parent's lock.
  static std::atomic<const Shared*> latest{nullptr};
  const Shared* shared = latest;
  if (shared != nullptr && shared->owner == getpid()) return shared->resolver;
  auto fresh = std::make_unique<const Shared>(Shared{shared});
  Resolver resolver = fresh->resolver;
  if (latest.compare_exchange_strong(shared, fresh.get())) std::ignore = fresh.release();
  return resolver;
}

}  // namespace gpuprof::impl
