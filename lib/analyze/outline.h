// Gathers from a trace's slices what a whole read would have found amiss, and which names occur.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "lib/analyze/failed_calls.h"
#include "lib/analyze/lost_migrations.h"
#include "lib/analyze/part_plan.h"
#include "lib/analyze/reconcile.h"
#include "lib/analyze/selection.h"
#include "lib/analyze/shape_table.h"
#include "lib/analyze/trace_survey.h"

namespace gpuprof::impl {

// What hides memory from CUPTI shows only in all of a process's calls together. This drops the gaps
// that a part has made of that, and says instead that nothing was looked for.
void DoubtAllocations(const ProcessPlan& plan, Process& process);

// Each of the two steps takes every slice in order. They may run side by side.
class OutlineBuilder {
 public:
  OutlineBuilder(const std::vector<ProcessPlan>& plans, const internal::Criteria& criteria);

  void CountBooks(const Model& slice);
  void NoteTheRest(Model& slice, const Selection& selection);

  // `description` is the index's model, which has the gaps of the file as a whole.
  std::shared_ptr<Model> Finish(const Model& description, const TraceSurvey& survey) &&;

 private:
  struct Tallies {
    Reconciler books;
    FailedCallTally failures;
    MigrationTrail migrations;
  };

  static void AddGaps(const Process& slice, Process& outline);
  void AddSorts(const Model& slice, Process& outline);

  const std::vector<ProcessPlan>& plans_;
  const bool names_ranges_;
  std::shared_ptr<Model> outline_ = std::make_shared<Model>();
  ShapeTable shapes_{*outline_};
  std::vector<Tallies> tallies_;                               // by process
  absl::flat_hash_set<std::pair<Kind, std::uint32_t>> sorts_;  // of the latest process
};

}  // namespace gpuprof::impl
