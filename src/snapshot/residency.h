// What of a process is in memory. The kernel kills for touched pages, not for requested bytes.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "model/alarm.h"
#include "snapshot/snapshot.h"

namespace memwatch::report {

struct Residency {
  struct Block {
    std::uint64_t address;
    SiteId site;
    double resident_share;
  };

  ResidentParts parts;
  std::uint64_t share_bytes = 0;                    // PSS.
  std::uint64_t copied_bytes = 0;                   // See Share.
  std::unordered_map<std::uint32_t, Block> blocks;  // Large blocks and mappings, by extent.

  // Sets resident_bytes and unchecked_bytes of the sites, whose process may be dead by now.
  // Blocks with no extent are taken to be in memory, if they fit in `rss_bytes` or that is 0.
  void estimate(const LedgerView& view, std::uint64_t rss_bytes, Snapshot& snapshot) const;
};

// Walks the process's page tables; big ranges are sampled. parts.rss_bytes is 0 if that failed.
// `shares_pages` asks for PSS, which costs a full walk, in place of RSS.
Residency measure_residency(int pid, const LedgerView& view, const Snapshot& snapshot,
                            bool shares_pages);

}  // namespace memwatch::report
