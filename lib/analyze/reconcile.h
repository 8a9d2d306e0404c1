// Reconcile, of assemble.h, for a process that is read slice by slice.
#pragma once

#include <memory>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

class Reconciler {
 public:
  Reconciler();
  Reconciler(Reconciler&& other) noexcept;
  ~Reconciler();

  // Counts the records that the model owns. Every slice has the same windows.
  void Count(const Model& model, const Process& process);
  // Adds gaps for what is amiss in all those.
  void Audit(Process& process, bool delivers) const;

 private:
  struct Counts;
  std::unique_ptr<Counts> counts_;
};

}  // namespace gpuprof::impl
