// A plug-in with its own copy of the recorder.

#include <gpuprof/range.h>
#include <gpuprof/session.h>

extern "C" bool ProfileAndSave(void (*work)(), const char* path) {
  const auto ranged = [&] {
    const gpuprof::Range range("plug-in");
    work();
  };
  return gpuprof::Profile(ranged).Save(path).ok();
}

extern "C" void InPluginsRange(void (*work)()) {
  const gpuprof::Range range("plug-in");
  work();
}
