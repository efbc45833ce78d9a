// The current stack -> its site.
#pragma once

#include <cstdint>

#include "capture/thread_state.h"
#include "ledger/layout.h"

namespace memwatch::capture {

// Up to `depth` native frames, from the hook's caller outwards, and the Python frames among them.
// Valid until the state's next use.
ledger::Stack current_stack(ThreadState& state, const void* hook_frame, std::size_t depth);

// Makes the heap allocations of the current stack go to `site`, if they went to the long tail.
void adopt_heap_site(ThreadState& state, const void* hook_frame, ledger::SiteId site);

// The site of what current_stack has just returned, added if need be. The space's long-tail site
// when there is no room.
ledger::SiteId exact_site(ThreadState& state, ledger::Space space, ledger::Stack stack,
                          ledger::Need need);

// As exact_site of current_stack, but quick for a stack that the thread has seen.
ledger::SiteId site_in(ThreadState& state, const void* hook_frame, ledger::Space space);

ledger::SiteId heap_site_slowly(ThreadState& state, const void* hook_frame, std::uint64_t bytes,
                                bool known_as_tail);

// The stack's own site, or the long tail's once there are very many. The small blocks of a Python
// library's import share one site.
[[gnu::always_inline]] inline ledger::SiteId heap_site(ThreadState& state, const void* hook_frame,
                                                       std::uint64_t bytes) {
  const ledger::SiteId site =
      state.native_memo == nullptr ? ledger::kNoSite : state.native_memo->find(hook_frame);
  if (site >= ledger::kFirstStackSite) [[likely]] {
    return site;
  }
  return heap_site_slowly(state, hook_frame, bytes, site != ledger::kNoSite);
}

}  // namespace memwatch::capture
