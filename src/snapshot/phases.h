#pragma once

#include "model/report.h"
#include "snapshot/ledger_file.h"

namespace memwatch::report {

// The phase that the process is in counts as ending now, with the live bytes of `memory`.
Phases read_phases(const LedgerView& view, const std::map<Space, SpaceUsage>& memory);

}  // namespace memwatch::report
