#include "lib/record/session/pipeline.h"

#include <memory>

#include "lib/record/sources/activity/activity_producer.h"
#include "lib/record/sources/calls/call_producer.h"
#include "lib/record/sources/labels/label_producer.h"
#include "lib/record/sources/lines/line_producer.h"
#include "lib/record/sources/metrics/metrics_producer.h"
#include "lib/record/sources/os_calls/os_call_producer.h"
#include "lib/record/sources/ranges/range_producer.h"

namespace gpuprof::impl {

Pipeline::Pipeline(HostState& host, const Hooks& hooks)
    : facts(host.streams),
      cupti(host.clock),
      writer(host.clock, host.threads),
      controller(host.clock, writer) {
  const ProducerContext context{writer, controller, host.clock, host.threads, incidents};
  // Calls come first, so that no GPU work is traced before its call is.
  controller.AddProducer(
      std::make_unique<CallProducer>(context, cupti, facts, hooks.on_profiler_api));
  controller.AddProducer(std::make_unique<ActivityProducer>(context, cupti, facts, host.labels,
                                                            hooks.on_cuda_starting));
  controller.AddProducer(
      std::make_unique<LineProducer>(context, cupti, facts, hooks.on_perf_loaded));
  controller.AddProducer(
      std::make_unique<RangeProducer>(context, host.ranges, host.child_ranges, hooks.receive_nvtx));
  controller.AddProducer(std::make_unique<LabelProducer>(context, host.labels));
  controller.AddProducer(std::make_unique<OsCallProducer>(context));
  controller.AddProducer(std::make_unique<MetricsProducer>(context, cupti, hooks.on_perf_loaded));
}

}  // namespace gpuprof::impl
