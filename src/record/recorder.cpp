#include "record/recorder.h"

#include "record/allowance.h"
#include "record/events.h"
#include "record/heap_path.h"
#include "record/process.h"
#include "record/sites.h"

namespace memwatch::record {
namespace {

using namespace ledger;

// Null in a child that has not started, which has no blocks of its own.
BlockTable* blocks_of(Space space) {
  if (space == Space::kHeap) return process.heap_blocks;
  // Pairs with the exchange in Arena::make_once, so the table is mapped before it is found.
  return process.other_blocks[index_of(space)].load(std::memory_order_acquire);
}

[[gnu::always_inline]] inline void count_free(ThreadState& state, Space space, Block block) {
  if (Counters* counters =
          state.tally.counters_for(process.context, space, block.site, block.bytes)) [[likely]] {
    state.tally.count_free(process.context, *counters, space, block.bytes);
  } else {
    record_lost_block(0);
  }
}

[[gnu::cold, gnu::noinline]] void count_unseen_free(ThreadState& state, Space space, Block block) {
  count_free(state, space, block);
}

[[gnu::always_inline]] inline void count_block(ThreadState& state, Space space, BlockTable& blocks,
                                               const void* address, Block block) {
  Counters* counters = state.tally.counters_for(process.context, space, block.site, block.bytes);
  Block replaced;
  if (counters == nullptr || !blocks.put(*process.arena, address, block, replaced)) [[unlikely]] {
    record_lost_block(block.bytes);
    return;
  }
  if (replaced) [[unlikely]] {
    count_unseen_free(state, space, replaced);
  }
  state.tally.count_allocation(process.context, *counters, space, block.bytes);
}

bool may_be_retry(const ThreadState& state, Space space, std::uint64_t bytes) {
  return state.retries.is_active() && state.retries.resembles_failure(space, bytes);
}

SiteId site_of(ThreadState& state, Call call, Space space, std::uint64_t bytes) {
  if (space != Space::kHeap || may_be_retry(state, space, bytes))
    return exact_site(state, call.frame, space);
  unwind::StackMemo* memo = state.native_memo;
  return heap_site(state, call.frame, bytes,
                   memo == nullptr ? unwind::StackMemo::Known() : memo->find_likeliest(call.frame));
}

bool is_sampled_out(std::uint64_t bytes) {
  const auto seed = [] {
    return mix(sys::monotonic_time().count(), reinterpret_cast<std::uintptr_t>(&thread_slot));
  };
  return !thread_slot.sampler.picks(bytes, process.context.sample_bytes.get(), seed);
}

Block count_unlisted_block(Call call, Space space, std::uint64_t bytes) {
  const Lease state(Lease::Use::kAllocate);
  if (process.epoch.load(std::memory_order_relaxed) == 0) return {};
  const SiteId site = state ? site_of(*state, call, space, bytes) : kNoSite;
  Counters* counters =
      state ? state->tally.counters_for(process.context, space, site, bytes) : nullptr;
  if (counters == nullptr) {
    record_lost_block(bytes);
    return {};
  }
  state->tally.count_allocation(process.context, *counters, space, bytes);
  keep_within_allowance(*state);
  if (state->retries.is_active()) state->retries.note_success(space, site, bytes);
  return {site, bytes};
}

void flag_if_large(Call call, Space space, std::uint64_t bytes) {
  if (bytes >= inherited.options.large) record_event({call, space, {bytes}, {}, nullptr});
}

}  // namespace

void record_block(Call call, Space space, const void* address, std::uint64_t bytes) {
  {
    const Lease state(Lease::Use::kAllocate);
    if (process.epoch.load(std::memory_order_relaxed) == 0) return;
    BlockTable* blocks = space == Space::kHeap
                             ? process.heap_blocks
                             : process.arena->make_once(process.other_blocks[index_of(space)]);
    if (!state || blocks == nullptr) {
      record_lost_block(bytes);
      return;
    }
    keep_within_allowance(*state);
    const bool samples = process.context.samples(space, bytes);
    const bool counts = !samples || !is_sampled_out(bytes);
    const bool follows_failure = state->retries.is_active();
    if (counts || follows_failure) {
      const SiteId site = site_of(*state, call, space, bytes);
      if (counts)
        count_block(*state, space, *blocks, address, {samples ? site + kSampleBit : site, bytes});
      if (follows_failure) state->retries.note_success(space, site, bytes);
    }
  }
  flag_if_large(call, space, bytes);
}

Block record_unlisted_block(Call call, Space space, std::uint64_t bytes, bool may_flag) {
  const Block block = count_unlisted_block(call, space, bytes);
  if (block && may_flag) flag_if_large(call, space, bytes);
  return block;
}

[[gnu::cold]] void record_lost_block(std::uint64_t bytes) {
  process.context.header->lost_blocks.add(1);
  process.context.header->lost_bytes.add(bytes);
}

void record_free(Space space, Block block) {
  if (!block) return;
  if (const Lease state(Lease::Use::kFree); state) {
    count_free(*state, space, block);
  } else if (process.epoch.load() != 0) {
    record_lost_block(0);
  }
}

Block take_block(Space space, const void* address) {
  BlockTable* blocks = blocks_of(space);
  return blocks == nullptr ? Block() : blocks->take(address);
}

void restore_block(Space space, const void* address, Block block) {
  Block replaced;
  if (block) blocks_of(space)->put(*process.arena, address, block, replaced);
}

void finish_block(ThreadState& state, const void* hook_frame, const void* address,
                  std::uint64_t bytes, unwind::StackMemo::Known likeliest) {
  const Block block{heap_site(state, hook_frame, bytes, likeliest), bytes};
  count_block(state, Space::kHeap, *process.heap_blocks, address, block);
  keep_within_allowance(state);
  end_use(state);
}

void finish_free(ThreadState& state, Block block) {
  count_free(state, Space::kHeap, block);
  end_use(state);
}

void forget_heap_block_slowly(const void* address) {
  record_heap_free(take_block(Space::kHeap, address));
}

void record_heap_free(Block block) {
  ThreadState* state = ready_state();
  if (state == nullptr || !block || is_large(block.bytes) || is_sample(block.site)) {
    record_free(Space::kHeap, block);
  } else {
    count_small_free(*state, block);
  }
}

}  // namespace memwatch::record
