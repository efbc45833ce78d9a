// A lock-free stack of objects that are never unmapped while it is in use.
#pragma once

#include <atomic>
#include <cstdint>

#include "arch/machine.h"
#include "base/assertion.h"

namespace memwatch::record {

// Node is aligned to a cache line and has a member `std::atomic<Node*> next_free`.
template <class Node>
class FreeList {
 public:
  // The release exchange here pairs with the acquires in pop, so a node's next user never sees its
  // contents or its link as they were before. push reads no node, so its own loads are relaxed.
  void push(Node* node) {
    MEMWATCH_ASSERT(node != nullptr && node_of(successor(0, node)) == node);
    std::uint64_t head = head_.load(std::memory_order_relaxed);
    do {
      node->next_free.store(node_of(head), std::memory_order_relaxed);
    } while (!head_.compare_exchange_weak(head, successor(head, node), std::memory_order_release,
                                          std::memory_order_relaxed));
  }

  Node* pop() {
    std::uint64_t head = head_.load(std::memory_order_acquire);
    while (Node* node = node_of(head)) {
      // Relaxed: if the node has been taken meanwhile, the exchange fails and the link is dropped.
      Node* next = node->next_free.load(std::memory_order_relaxed);
      if (head_.compare_exchange_weak(head, successor(head, next), std::memory_order_acquire)) {
        return node;
      }
    }
    return nullptr;
  }

 private:
  // The head's other bits count changes, so a node that left and came back does not fool pop.
  static constexpr std::uint64_t kNodeRange =
      (std::uint64_t{1} << arch::kAddressBits) / arch::kCacheLine;

  static Node* node_of(std::uint64_t head) {
    return reinterpret_cast<Node*>(head % kNodeRange * arch::kCacheLine);
  }
  static std::uint64_t successor(std::uint64_t head, Node* node) {
    return (head / kNodeRange + 1) * kNodeRange +
           reinterpret_cast<std::uintptr_t>(node) / arch::kCacheLine;
  }

  std::atomic<std::uint64_t> head_;
};

}  // namespace memwatch::record
