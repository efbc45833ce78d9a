// A launcher's report, taken apart into those of its ranks.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "model/report.h"

namespace memwatch::report {

using RankProcesses = std::vector<const Process*>;  // At least one, in order of their start.

// Empty unless the run launched ranks. A run that is a rank itself has all its processes as one.
std::map<std::uint64_t, RankProcesses> launched_ranks(const Report& report);

// The end of the process that the launcher started. Of several, the last that did not succeed.
End end_of(const RankProcesses& processes);

// What the rank would have reported as a run of its own, as far as that is known.
Report report_of_rank(const Report& launcher, std::uint64_t rank, const RankProcesses& processes);

// Whether the reports of its ranks leave out something that matters.
bool has_more_than_ranks(const Report& launcher);

}  // namespace memwatch::report
