// A run's figures against a budget or a baseline.
#pragma once

#include "base/options.h"
#include "compare/profile.h"

namespace memwatch::report {

// Both add checks that have no sites yet.
void check_budget(const Budget& budget, const Memory& memory, const RunFacts& facts, Gate& gate);
void check_baseline(const Profile& baseline, const Memory& memory, Amount tolerance, Gate& gate);

bool needs_cuda(const Budget& budget);

// Gives each failed check of the report's gate its call sites. `baseline` may be null.
void name_culprits(Report& report, const Profile* baseline);

}  // namespace memwatch::report
