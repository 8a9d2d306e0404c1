#include "tests/generator/hits.h"

#include <cstdint>
#include <map>
#include <string>

namespace gpuprof::generator {
namespace {

Fit From(bool condition) { return condition ? Fit::kYes : Fit::kNo; }

bool Matches(const std::string& glob, const std::string& name) {
  return glob.back() == '*' ? name.rfind(glob.substr(0, glob.size() - 1), 0) == 0 : name == glob;
}

Fit OnStream(std::int64_t id, const Entry& entry, const Ledger& ledger) {
  if (entry.stream == Entry::kAnyStream) return Fit::kMaybe;
  const StreamEntry& stream = ledger.streams[static_cast<std::size_t>(entry.stream)];
  if (stream.id != static_cast<std::uint64_t>(id)) return Fit::kNo;
  return stream.stream == kPerThreadStream ? Fit::kMaybe : Fit::kYes;
}

// The driver moves Unified Memory on no thread of the program's.
Fit OnThread(const std::string& id, const Entry& entry) {
  return entry.settled_ns != 0 ? Fit::kMaybe : From(id == std::to_string(entry.thread_id));
}

// The order of instances is beyond doubt if each is recorded, and apart from the one before.
bool FollowOneAnother(const std::vector<std::size_t>& ranges, const Scene& scene) {
  const std::size_t first_placed = scene.placement.entries.size() - scene.ledger.ranges.size();
  std::int64_t reach_ns = 0;
  for (const std::size_t i : ranges) {
    const Period& open = scene.ledger.ranges[i].open;
    if (scene.placement.ranges[i].recorded != Fit::kYes || open.begin.before_ns < reach_ns)
      return false;
    reach_ns = open.end.after_ns;
    // A token may make it part of an earlier one.
    const std::vector<Fit>& around = scene.placement.entries[first_placed + i].in;
    const auto holds_it = [&](std::size_t other) {
      return other != i && around[other] != Fit::kNo;
    };
    if (std::any_of(ranges.begin(), ranges.end(), holds_it)) return false;
  }
  return true;
}

using RangesByGlob = std::map<std::string, std::vector<bool>>;

Fit AnyRange(const std::vector<bool>& meant, const std::vector<Fit>& fits) {
  Fit fit = Fit::kNo;
  for (std::size_t i = 0; i < fits.size(); ++i) {
    if (meant[i]) fit = std::max(fit, fits[i]);
  }
  return fit;
}

// Whether the query selects it, but for the windows and Each.
Fit Selects(const Query& query, const Placed& placed, const RangesByGlob& meant,
            const Ledger& ledger) {
  const Entry& entry = placed.entry;
  const internal::Criteria& criteria = query.criteria;
  if (entry.subject != query.subject || (query.failed && !entry.failed)) return Fit::kNo;
  Fit fit = std::min({From(Matches(query.name.value_or("*"), entry.name)),
                      From(query.direction.value_or(entry.direction) == entry.direction),
                      From(criteria.memory.value_or(entry.label) == entry.label)});
  if (query.unfreed) fit = std::min(fit, placed.unfreed);
  if (criteria.device && entry.on_host) fit = std::min(fit, Fit::kMaybe);
  if (criteria.stream) fit = std::min(fit, OnStream(*criteria.stream, entry, ledger));
  if (criteria.thread) fit = std::min(fit, OnThread(*criteria.thread, entry));
  for (const std::string& glob : criteria.in)
    fit = std::min(fit, AnyRange(meant.at(glob), placed.in));
  for (const std::string& glob : criteria.during)
    fit = std::min(fit, AnyRange(meant.at(glob), placed.during));
  return fit;
}

// An instance that reaches past the recording is still the whole of what it launched.
Fit InInstance(const Query& query, const Placed& placed, std::size_t range, const Scene& scene) {
  const Fit whole = scene.placement.ranges[range].whole;
  Fit counts = placed.recorded;
  if (whole != Fit::kYes && counts != Fit::kYes)
    counts = whole == Fit::kNo ? Fit::kYes : Fit::kMaybe;
  return std::min(counts, query.each_by_time ? placed.during[range] : placed.in[range]);
}

}  // namespace

std::optional<std::vector<bool>> RangesMeant(const Query& query, const std::string& glob,
                                             const Scene& scene) {
  std::vector<bool> meant;
  std::vector<std::size_t> instances;
  for (std::size_t i = 0; i < scene.ledger.ranges.size(); ++i) {
    meant.push_back(Matches(glob, scene.ledger.ranges[i].name));
    if (meant[i] && scene.placement.ranges[i].recorded != Fit::kNo) instances.push_back(i);
  }
  for (const internal::Instances& choice : query.criteria.instances) {
    if (choice.range != glob) continue;
    const auto skipped = static_cast<std::size_t>(choice.skip);
    if (skipped >= instances.size() || !FollowOneAnother(instances, scene)) return std::nullopt;
    for (std::size_t place = 0; place < skipped; ++place) meant[instances[place]] = false;
  }
  return meant;
}

std::optional<Hits> HitsOf(const Query& query, const Scene& scene,
                           std::optional<std::size_t> instance) {
  RangesByGlob meant;
  for (const auto* globs : {&query.criteria.in, &query.criteria.during}) {
    for (const std::string& glob : *globs) {
      const std::optional<std::vector<bool>> ranges = RangesMeant(query, glob, scene);
      if (!ranges) return std::nullopt;
      meant[glob] = *ranges;
    }
  }
  Hits hits;
  for (const Placed& placed : scene.placement.entries) {
    const Fit counts = instance ? InInstance(query, placed, *instance, scene) : placed.recorded;
    hits.Add(placed.entry, std::min(Selects(query, placed, meant, scene.ledger), counts));
  }
  return hits;
}

Hits GpuWorkOf(const Scene& scene, std::optional<std::size_t> range) {
  Hits work;
  for (const Placed& placed : scene.placement.entries) {
    if (IsGpuWork(placed.entry))
      work.Add(placed.entry, std::min(placed.recorded, range ? placed.in[*range] : Fit::kYes));
  }
  return work;
}

}  // namespace gpuprof::generator
