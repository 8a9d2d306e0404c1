#include "lib/report/id_names.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace gpuprof::impl {
namespace {

// Info is StreamInfo or ThreadInfo. An id on whose name processes disagree has none.
template <class Info>
std::map<std::int64_t, std::string> AgreedNames(const Model& model,
                                                std::vector<Info> ProcessInfo::*list) {
  std::map<std::int64_t, std::string> agreed;
  for (const Process& process : model.processes) {
    std::map<std::int64_t, std::string> own;  // the first name holds
    for (const Info& info : process.info.*list) {
      if (own[info.id].empty()) own[info.id] = info.name;
    }
    for (const auto& [id, name] : own) {
      std::string& known = agreed.try_emplace(id, name).first->second;
      if (known != name) known.clear();
    }
  }
  for (auto entry = agreed.begin(); entry != agreed.end();)
    entry = entry->second.empty() ? agreed.erase(entry) : std::next(entry);
  return agreed;
}

}  // namespace

void NameIds(const Model& model, const std::vector<Column>& columns, const RowStream& rows,
             Presentation& presentation) {
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const Column& column = columns[c];
    const bool streams = column.name == "Strm" || column.name == "Stream";
    const bool threads = column.name == "TID" || column.name == "Thread";
    if (column.unit != Unit::kId || !(streams || threads)) continue;
    const std::map<std::int64_t, std::string> names =
        streams ? AgreedNames(model, &ProcessInfo::streams)
                : AgreedNames(model, &ProcessInfo::threads);
    if (names.empty()) continue;
    rows([&](const std::vector<Cell>& row) {
      const auto* id = std::get_if<std::int64_t>(&row[c]);
      const auto named = id != nullptr ? names.find(*id) : names.end();
      if (named != names.end()) presentation.id_names[column.name].insert(*named);
      return true;
    });
  }
}

}  // namespace gpuprof::impl
