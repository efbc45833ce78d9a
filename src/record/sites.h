// The current stack -> its site.
#pragma once

#include <cstdint>

#include "ledger/layout.h"
#include "record/thread_state.h"

namespace memwatch::record {

// The stack's own site, added if need be. The space's long-tail site when there is no room.
ledger::SiteId exact_site(ThreadState& state, const void* hook_frame, Space space,
                          Need need = Need::kOrdinary);

// The stack's own site, or the long tail's once there are very many. The small blocks of a Python
// library's import share one site. `likeliest` is from the state's native memo, if it has one.
ledger::SiteId heap_site(ThreadState& state, const void* hook_frame, std::uint64_t bytes,
                         unwind::StackMemo::Known likeliest);

}  // namespace memwatch::record
