#include "lib/report/timeline/lane.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/report/terminal.h"

namespace gpuprof::impl {
namespace {

char Fainter(char symbol) {
  if (symbol == '~') return '-';
  return symbol == '#' ? '+' : absl::ascii_tolower(static_cast<unsigned char>(symbol));
}

}  // namespace

void Alphabet::Choose(const std::vector<double>& time_by_shape,
                      absl::FunctionRef<std::string(std::uint32_t)> name_of_shape) {
  std::map<std::string, double> times;
  for (std::uint32_t shape = 0; shape < time_by_shape.size(); ++shape) {
    if (time_by_shape[shape] > 0) times[name_of_shape(shape)] += time_by_shape[shape];
  }
  for (const auto& [name, time] : times) names_.push_back(name);
  std::stable_sort(names_.begin(), names_.end(),
                   [&](const std::string& a, const std::string& b) { return times[a] > times[b]; });
  others_ = names_.size() - std::min(names_.size(), symbols_.size() - 1);
  names_.resize(names_.size() - others_);
  by_shape_.resize(time_by_shape.size());
  for (std::uint32_t shape = 0; shape < time_by_shape.size(); ++shape) {
    const auto found = time_by_shape[shape] > 0
                           ? std::find(names_.begin(), names_.end(), name_of_shape(shape))
                           : names_.end();
    by_shape_[shape] = found == names_.end() ? symbols_.size() - 1
                                             : static_cast<std::size_t>(found - names_.begin());
  }
}

void Alphabet::WriteLegend(Canvas& canvas, const char* noun, std::size_t width) const {
  std::vector<std::string> names;
  names.reserve(names_.size());
  for (const std::string& name : names_) names.push_back(Printable(name));
  ShortenDistinctly(names, width);
  for (std::size_t i = 0; i < names.size(); ++i)
    canvas.Legend(symbols_[i], absl::StrCat(noun, " ", names[i]));
  if (others_ > 0) canvas.Legend(symbols_.back(), Counted(others_, absl::StrCat("other ", noun)));
}

void Lane::Add(const Event& event, std::size_t symbol) {
  // Even an instant shows.
  canvas_.Spread(event, [&](std::size_t column, double ns) {
    time_[column * symbols_.size() + symbol] += ns + 1e-3;
  });
}

std::string Lane::Cells() const {
  std::string cells(canvas_.columns(), ' ');
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const double* first = &time_[column * symbols_.size()];
    const double* most = std::max_element(first, first + symbols_.size());
    if (*most == 0) continue;
    const char symbol = symbols_[static_cast<std::size_t>(most - first)];
    const bool busy =
        2 * std::accumulate(first, first + symbols_.size(), 0.0) >= canvas_.column_ns();
    cells[column] = busy ? symbol : Fainter(symbol);
  }
  return cells;
}

}  // namespace gpuprof::impl
