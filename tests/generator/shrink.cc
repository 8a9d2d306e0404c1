#include "tests/generator/shrink.h"

#include <algorithm>
#include <utility>

namespace gpuprof::generator {
namespace {

template <class T>
std::vector<T> Without(std::vector<T> items, std::size_t first, std::size_t count) {
  const auto from = items.begin() + static_cast<std::ptrdiff_t>(first);
  items.erase(from, from + static_cast<std::ptrdiff_t>(std::min(count, items.size() - first)));
  return items;
}

// Each lacks one node, at any depth. A body keeps its last.
std::vector<std::vector<Work>> Smaller(const std::vector<Work>& nodes) {
  std::vector<std::vector<Work>> smaller;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes.size() > 1) smaller.push_back(Without(nodes, i, 1));
    for (std::vector<Work>& body : Smaller(nodes[i].body)) {
      smaller.push_back(nodes);
      smaller.back()[i].body = std::move(body);
    }
  }
  return smaller;
}

std::vector<Step> Simpler(const Step& step) {
  std::vector<Step> simpler;
  if (step.racing) simpler.push_back({step.action, step.thread, false});
  if (!step.racing && step.thread != 0) simpler.push_back({step.action, 0, false});
  if (const auto* build = std::get_if<step::BuildGraph>(&step.action)) {
    for (std::vector<Work>& nodes : Smaller(build->nodes)) {
      step::BuildGraph smaller = *build;
      smaller.nodes = std::move(nodes);
      simpler.push_back({smaller, step.thread, step.racing});
    }
  }
  return simpler;
}

class Shrinker {
 public:
  Shrinker(Program program, const std::function<bool(const Program&)>& fails,
           std::chrono::steady_clock::time_point deadline)
      : best_(std::move(program)), fails_(fails), deadline_(deadline) {}

  Program Run() {
    for (std::size_t count = best_.steps.size() / 2; count > 1; count /= 2) LeaveOut(count);
    for (bool progress = true; progress;) {
      progress = LeaveOut(1);
      for (std::size_t i = 0; i < best_.steps.size(); ++i) {
        while (Simplify(i)) progress = true;
      }
    }
    return best_;
  }

 private:
  bool Try(std::vector<Step> steps) {
    Program candidate{best_.seed, best_.features, std::move(steps)};
    if (std::chrono::steady_clock::now() >= deadline_ || !fails_(candidate)) return false;
    best_ = std::move(candidate);
    return true;
  }

  bool LeaveOut(std::size_t count) {
    const std::size_t before = best_.steps.size();
    for (std::size_t first = 0; first < best_.steps.size();) {
      if (!Try(Without(best_.steps, first, count))) first += count;
    }
    return best_.steps.size() < before;
  }

  bool Simplify(std::size_t index) {
    for (Step& simpler : Simpler(best_.steps[index])) {
      std::vector<Step> steps = best_.steps;
      steps[index] = std::move(simpler);
      if (Try(std::move(steps))) return true;
    }
    return false;
  }

  Program best_;
  const std::function<bool(const Program&)>& fails_;
  std::chrono::steady_clock::time_point deadline_;
};

}  // namespace

Program Shrink(Program program, const std::function<bool(const Program&)>& fails,
               std::chrono::steady_clock::time_point deadline) {
  return Shrinker(std::move(program), fails, deadline).Run();
}

}  // namespace gpuprof::generator
