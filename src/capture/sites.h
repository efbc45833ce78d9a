// The current stack -> its site.
#pragma once

#include <cstdint>

#include "capture/thread_state.h"
#include "ledger/layout.h"

namespace memwatch::capture {

// Up to `depth` native frames, from the hook's caller outwards. Valid until the state's next use.
ledger::Stack current_stack(ThreadState& state, const void* hook_frame, std::size_t depth);

// Makes the heap allocations of the current stack go to `site`, if they went to the long tail.
void adopt_heap_site(ThreadState& state, const void* hook_frame, ledger::SiteId site);

// The stack's own site, added if need be. The space's long-tail site when there is no room.
ledger::SiteId exact_site(ThreadState& state, ledger::Space space, ledger::Stack stack,
                          ledger::Need need);

ledger::SiteId heap_site_slowly(ThreadState& state, const void* hook_frame, std::uint64_t bytes,
                                bool known_as_tail);

// The stack's own site, or the long tail's once there are very many.
[[gnu::always_inline]] inline ledger::SiteId heap_site(ThreadState& state, const void* hook_frame,
                                                       std::uint64_t bytes) {
  const ledger::SiteId site =
      state.memo == nullptr ? ledger::kNoSite : state.memo->find(hook_frame);
  if (site >= ledger::kFirstStackSite) [[likely]] {
    return site;
  }
  return heap_site_slowly(state, hook_frame, bytes, site != ledger::kNoSite);
}

}  // namespace memwatch::capture
