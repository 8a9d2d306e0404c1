// A set that only grows and takes no lock, so that a callback or a forked child can use it at any
// moment. Its elements never move.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

namespace gpuprof::impl {

// Thread-safe.
template <class T, class Hash = std::hash<T>, std::size_t kBuckets = 1024>
class InternSet {
 public:
  InternSet() = default;
  InternSet(const InternSet&) = delete;
  InternSet& operator=(const InternSet&) = delete;
  ~InternSet() {
    for (std::atomic<const Node*>& bucket : buckets_) {
      for (const Node* node = bucket; node != nullptr;) delete std::exchange(node, node->next);
    }
  }

  // The element that equals `value`, which is added if there is none.
  const T* Intern(T value) {
    std::atomic<const Node*>& bucket = buckets_[Hash()(value) % kBuckets];
    const Node* head = bucket;
    if (const T* known = Search(head, value)) return known;
    auto fresh = std::make_unique<Node>(Node{std::move(value), head});
    while (!bucket.compare_exchange_weak(fresh->next, fresh.get())) {
      if (const T* known = Search(fresh->next, fresh->value)) return known;
    }
    ++size_;
    return &fresh.release()->value;
  }

  // Null if there is none.
  [[nodiscard]] const T* Find(const T& value) const {
    return Search(buckets_[Hash()(value) % kBuckets], value);
  }

  template <class F>
  void ForEach(F fn) const {
    for (const std::atomic<const Node*>& bucket : buckets_) {
      for (const Node* node = bucket; node != nullptr; node = node->next) fn(node->value);
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Node {
    T value;
    const Node* next;
  };

  static const T* Search(const Node* node, const T& value) {
    while (node != nullptr && !(node->value == value)) node = node->next;
    return node == nullptr ? nullptr : &node->value;
  }

  std::array<std::atomic<const Node*>, kBuckets> buckets_{};
  std::atomic<std::size_t> size_{0};
};

}  // namespace gpuprof::impl
