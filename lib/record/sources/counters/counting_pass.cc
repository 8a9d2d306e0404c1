#include "lib/record/sources/counters/counting_pass.h"

#include "lib/base/text.h"

namespace gpuprof::impl {

void CountingPass::Stray(const std::string& how) {
  profiler_.Fail({StatusCode::kFailedPrecondition,
                  "The function's ranges differ from one call to the next: " + how + ".",
                  "Make it do the same each time, and do one-time work before ProfileCounters."});
}

void CountingPass::OnBegin(std::string_view name, std::uint64_t id) {
  const std::size_t index = ranges_++;
  if (!profiler_.status().ok()) return;
  if (index >= script_.ranges()) return Stray("a later call also opened " + Quoted(name));
  if (index >= script_.entries().size()) return;
  const RangeScript::Entry& entry = script_.entries()[index];
  if (entry.name != name)
    return Stray("a later call opened " + Quoted(name) + " in place of " + Quoted(entry.name));
  if (entry.begin != edges_++) return Stray(Quoted(name) + " began inside other ranges");
  open_.emplace(id, index);
  if (next_in_round_ == round_.size() || round_[next_in_round_] != index) return;
  ++next_in_round_;
  pushed_ = index;
  profiler_.Push(index);
}

void CountingPass::OnEnd(std::uint64_t id) {
  const auto open = open_.extract(id);
  if (!open) return;
  const RangeScript::Entry& entry = script_.entries()[open.mapped()];
  if (entry.end != edges_++) Stray(Quoted(entry.name) + " ended at another point");
  if (pushed_ != open.mapped()) return;
  pushed_.reset();
  profiler_.Pop();
}

void CountingPass::OnReturn() {
  if (pushed_) Stray("a later call left " + Quoted(script_.entries()[*pushed_].name) + " open");
  if (ranges_ < script_.ranges()) {
    Stray("the first call opened " + Counted(script_.ranges(), "range") + ", and a later one " +
          std::to_string(ranges_));
  }
}

}  // namespace gpuprof::impl
