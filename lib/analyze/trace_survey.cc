#include "lib/analyze/trace_survey.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <string_view>

#include "lib/analyze/assemble.h"
#include "lib/analyze/relay.h"
#include "lib/base/short_names.h"

namespace gpuprof::impl {
namespace {

struct ChunkFacts {
  std::vector<const Shape*> kernels;
  std::set<std::int64_t> streams;
  bool has_body_work = false;
  bool has_tokens = false;
};

void AddFactsOfWork(const RowColumns& rows, const std::vector<Shape>& shapes, ChunkFacts& facts) {
  std::vector<std::uint8_t> used(shapes.size());
  VarintReader column = rows.shape;
  for (std::size_t i = 0; i < rows.size; ++i) used[column.Next()] = 1;
  bool any_graph = false;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (used[i] == 0) continue;
    if (rows.kind == Kind::kKernel) facts.kernels.push_back(&shapes[i]);
    facts.streams.insert(shapes[i].stream);
    any_graph |= shapes[i].graph_node != 0;
  }
  if (!any_graph) return;
  rows.ForEach<false>([&](std::uint32_t shape, const Row& row) {
    facts.has_body_work |= static_cast<std::uint32_t>(row.id) == 0 && shapes[shape].graph_node != 0;
  });
}

ChunkFacts FactsOf(const DecodedChunk& chunk) {
  ChunkFacts facts;
  for (const RowColumns& rows : chunk.kinds) {
    if (IsGpuWork(rows.kind)) AddFactsOfWork(rows, chunk.shapes, facts);
    if (rows.kind == Kind::kRange)
      rows.ForEach([&](std::uint32_t, const Row& row) { facts.has_tokens |= row.address != 0; });
  }
  return facts;
}

void AddFacts(const ChunkFacts& facts, const std::vector<std::string_view>& names,
              TraceSurvey& survey) {
  survey.streams.insert(facts.streams.begin(), facts.streams.end());
  survey.has_body_work |= facts.has_body_work;
  survey.has_tokens |= facts.has_tokens;
  for (const Shape* shape : facts.kernels) {
    const std::tuple key(names[shape->name], names[shape->demangled], names[shape->short_name]);
    if (survey.kernels.count(key) != 0) continue;
    survey.kernels.emplace(key, static_cast<std::uint32_t>(survey.kernel_names.size()));
    survey.kernel_names.push_back(std::apply(KernelNameFrom, key));
  }
}

}  // namespace

void TraceSurvey::NameShapes(Model& model) const {
  NameCalls(model);
  model.kernel_names = kernel_names;
  model.kernel_name_index.assign(model.shapes.size(), kNone);
  for (const Process& process : model.processes) {
    for (const Event& kernel : process.kernels) {
      std::uint32_t& index = model.kernel_name_index[kernel.shape];
      if (index != kNone) continue;
      const Shape& shape = model.ShapeOf(kernel);
      const auto known = kernels.find(std::tie(
          model.names[shape.name], model.names[shape.demangled], model.names[shape.short_name]));
      if (known == kernels.end()) throw FalseChunkHead();
      index = known->second;
    }
  }
}

TraceSurvey SurveyChunks(ChunkIndex& index, std::size_t threads,
                         absl::FunctionRef<void(std::size_t)> progress) {
  constexpr std::size_t kChunksPerTask = 16;
  TraceSurvey survey;
  const std::size_t tasks = (index.chunks.size() + kChunksPerTask - 1) / kChunksPerTask;
  std::mutex mutex;
  std::size_t done = 0;
  Relay(tasks, 0).Run(threads, [&](std::size_t task) {
    ChunkFetcher fetcher;
    const std::size_t end = std::min(index.chunks.size(), (task + 1) * kChunksPerTask);
    for (std::size_t place = task * kChunksPerTask; place < end; ++place) {
      const std::unique_ptr<FetchedChunk> chunk = FetchChecked(fetcher, index.chunks[place]);
      index.chunks[place].stated = std::vector<Extent>();
      const ChunkFacts facts = FactsOf(chunk->decoded);
      const std::lock_guard lock(mutex);
      AddFacts(facts, chunk->decoded.names, survey);
      progress(++done);
    }
  });
  GiveShortNames(survey.kernel_names);
  return survey;
}

}  // namespace gpuprof::impl
