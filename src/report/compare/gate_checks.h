// The gate's verdict. It needs no symbols, so it stands however little memory is left to read them.
#pragma once

#include "base/options.h"
#include "report/compare/profile.h"
#include "report/report_builder.h"

namespace memwatch::report {

// The checks have no sites yet. `baseline` may be null.
Gate check_gate(const RunState& run, const Options& options, const Profile* baseline);

}  // namespace memwatch::report
