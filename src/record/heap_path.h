// The usual malloc and free, inlined into the hooks. They make no call, since every jump takes a
// place in the branch history that predicts the program's own. The rest goes to recorder.cpp.
#pragma once

#include <atomic>
#include <cstdint>

#include "record/process.h"
#include "record/recorder.h"

namespace memwatch::record {

// The thread's own state, if it can be used as it is. The load is relaxed, because it can equal
// only an epoch that this thread has already acquired in a Lease.
[[gnu::always_inline]] inline ThreadState* ready_state() {
  const ThreadSlot& slot = thread_slot;
  return slot.epoch == process.epoch.load(std::memory_order_relaxed) ? slot.idle : nullptr;
}

// Between these two a ready state is in use, as under a Lease. The fences keep the work between the
// stores, so that a signal handler in this thread never takes a state that is half updated.
[[gnu::always_inline]] inline void begin_use() {
  thread_slot.idle = nullptr;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

[[gnu::always_inline]] inline void end_use(ThreadState& state) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  thread_slot.idle = &state;
}

[[gnu::always_inline]] inline const ledger::Gauge& heap_gauge() {
  return process.context.header->gauges[index_of(Space::kHeap)];
}

// These two do what the usual path could not, and end the use of the state.
void finish_block(ThreadState& state, const void* hook_frame, const void* address,
                  std::uint64_t bytes, unwind::StackMemo::Known likeliest);
void finish_free(ThreadState& state, Block block);

void forget_heap_block_slowly(const void* address);

// For a block that has been taken from its table.
void record_heap_free(Block block);

[[gnu::always_inline]] inline void count_small_free(ThreadState& state, Block block) {
  begin_use();
  if (state.tally.try_count_free(heap_gauge(), block.site, block.bytes)) [[likely]] {
    end_use(state);
  } else {
    finish_free(state, block);
  }
}

[[gnu::always_inline]] inline void record_heap_block(Call call, const void* address,
                                                     std::uint64_t bytes) {
  if (__builtin_expect(thread_slot.sampler.skips(bytes), 0)) return;
  ThreadState* state = ready_state();
  if (state == nullptr || bytes >= state->plain_below) [[unlikely]] {
    return record_block(call, Space::kHeap, address, bytes);
  }
  begin_use();
  unwind::StackMemo* memo = state->native_memo;
  if (memo == nullptr) [[unlikely]] {
    return finish_block(*state, call.frame, address, bytes, {});
  }
  // The slot is fetched first, so that a miss in the cache overlaps the check of the stack.
  BlockTable::SmallSlot* slot = process.heap_blocks->find_small(address);
  const bool has_slot = slot != nullptr && bytes < BlockTable::kSpan && slot->is_empty();
  const unwind::StackMemo::Known known = memo->find_likeliest(call.frame);
  if (!known || !has_slot ||
      !state->tally.try_count_allocation(heap_gauge(), known.heap_site(), bytes)) [[unlikely]] {
    return finish_block(*state, call.frame, address, bytes, known);
  }
  slot->set({known.heap_site(), bytes});
  end_use(*state);
}

// Takes a block from its table, and counts it as freed. Call before the real free.
[[gnu::always_inline]] inline void forget_heap_block(const void* address) {
  const BlockTable* blocks = process.heap_blocks;
  if (blocks == nullptr) [[unlikely]] {
    return;
  }
  if (__builtin_expect(blocks->has_few_blocks(), 0)) {
    if (!blocks->surely_lacks(address)) [[unlikely]] {
      forget_heap_block_slowly(address);
    }
    return;
  }
  BlockTable::SmallSlot* slot = blocks->find_small(address);
  ThreadState* state = ready_state();
  if (slot == nullptr || state == nullptr) [[unlikely]] {
    return forget_heap_block_slowly(address);
  }
  const Block block = slot->get_exact();
  if (!block) [[unlikely]] {
    return forget_heap_block_slowly(address);
  }
  slot->set({});
  count_small_free(*state, block);
}

}  // namespace memwatch::record
