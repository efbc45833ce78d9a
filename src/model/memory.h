// The totals of each space.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "ledger/reader.h"

namespace memwatch::report {

using ledger::Figures;
using ledger::SpaceUsage;
using ledger::Usage;

using Memory = std::map<Space, SpaceUsage>;

// All 0 for a space that was not used.
Usage usage_in(const Memory& memory, Space space);
std::uint64_t highest_peak(const Memory& memory);
bool uses_cuda(const Memory& memory);

// Sums everything but the peaks, of which the higher is kept.
void accumulate(Memory& total, const Memory& part);

// Whether blocks in `holder` take room from a request in `wanted`.
constexpr bool competes_with(Space holder, Space wanted) {
  return holder == wanted || (is_host(holder) && is_host(wanted)) ||
         (is_device(wanted) && holder == cache_in(wanted));
}

}  // namespace memwatch::report
