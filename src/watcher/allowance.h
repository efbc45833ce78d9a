// How much of the job's memory memwatch may use, and how much it does.
#pragma once

#include <cstdint>
#include <span>

#include "builders/watched_process.h"

namespace memwatch::watcher {

struct OwnMemory {
  std::uint64_t total_bytes = 0;     // The watcher's, and the tables and ledgers of every process.
  std::uint64_t site_bytes = 0;      // The part that cannot be handed back.
  std::uint64_t heaviest_bytes = 0;  // The part in the one process that has most.
};

// `processes` are those whose ledgers are kept, running or not.
OwnMemory own_memory(std::span<const report::WatchedProcess* const> processes);

// `room` is what is left before a kill, and `resident_bytes` what the run holds.
std::uint64_t allowed_bytes(const OwnMemory& own, std::uint64_t room, std::uint64_t resident_bytes);

// Tells the run's processes what is left of `allowed`.
void grant(ledger::Allowance& allowance, std::uint64_t allowed, const OwnMemory& own);

}  // namespace memwatch::watcher
