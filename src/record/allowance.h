// Keeps the table of small blocks within the run's allowance. When that is spent, the process turns
// to sampling, and hands most of the table back to the kernel.
#pragma once

#include <cstddef>

#include "record/process.h"

namespace memwatch::record {

// A process that ends or execs gives back all that it took, without waiting for the watcher to see.
void charge_process();
void refund_process();
void charge_table(std::size_t bytes);

// For what only saves time. False when the allowance does not have that much.
bool take_if_spare(std::size_t bytes);

[[gnu::cold]] void hand_back_table(ThreadState& state);

// The state must be in use by the caller.
[[gnu::always_inline]] inline void keep_within_allowance(ThreadState& state) {
  const ledger::Allowance* allowance = process.context.allowance;
  if (allowance != nullptr && allowance->lacks_tables()) [[unlikely]] {
    hand_back_table(state);
  }
}

}  // namespace memwatch::record
