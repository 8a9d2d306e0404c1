#include "lib/report/id_names.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace gpuprof::impl {
namespace {

// Info is StreamInfo or ThreadInfo. The name is empty where processes disagree.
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
  return agreed;
}

}  // namespace

void NameIds(const Model& model, const Table& table, Presentation& presentation) {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const Column& column = table.columns[c];
    const bool streams = column.name == "Strm" || column.name == "Stream";
    const bool threads = column.name == "TID" || column.name == "Thread";
    if (column.unit != Unit::kId || !(streams || threads)) continue;
    std::set<std::int64_t> ids;
    for (const std::vector<Cell>& row : table.rows) {
      if (const auto* id = std::get_if<std::int64_t>(&row[c])) ids.insert(*id);
    }
    for (const auto& [id, name] : streams ? AgreedNames(model, &ProcessInfo::streams)
                                          : AgreedNames(model, &ProcessInfo::threads)) {
      if (!name.empty() && ids.count(id) != 0) presentation.id_names[column.name][id] = name;
    }
  }
}

}  // namespace gpuprof::impl
