// What the hooks call: count a block, uncount it, report a failure. None of it changes errno.
#pragma once

#include <cstdint>

#include "arch/frames.h"
#include "record/block_table.h"
#include "record/event_table.h"

namespace memwatch::record {

// One call of a hook. `frame` is its MEMWATCH_FRAME_ADDRESS, where the stack walk starts.
struct Call {
  const char* name;
  const void* frame;

  [[nodiscard]] const void* caller() const {
    return reinterpret_cast<const void*>(arch::return_address_in(frame));
  }
};

// These work in any space, and in any state of the thread and the process.
[[gnu::noinline]] void record_block(Call call, Space space, const void* address,
                                    std::uint64_t bytes);
[[gnu::noinline]] void record_free(Space space, Block block);

// For a block that the caller keeps in a table of its own, and later passes to record_free.
// None if it could not be counted. `may_flag`: report it if it reaches MEMWATCH_LARGE.
[[gnu::noinline]] Block record_unlisted_block(Call call, Space space, std::uint64_t bytes,
                                              bool may_flag = true);
void record_lost_block(std::uint64_t bytes);

// Figures that are worth their cost only when the watcher is about to look.
using FactFinder = void (*)(ledger::InsideFacts& facts);

// Returns once the failure has been explained, if it is due to be.
void record_failure(Call call, Space space, const ledger::Request& request,
                    const ledger::Error& error, FactFinder find_facts);

// Removes a block from its table without counting it as freed. Call before the real free.
Block take_block(Space space, const void* address);

// Undoes a take, when the block was not freed after all.
void restore_block(Space space, const void* address, Block block);

}  // namespace memwatch::record
