#pragma once

#include "report/ledger_file.h"
#include "report/model.h"

namespace memwatch::report {

// The phase that the process is in counts as ending now, with the live bytes of `memory`.
Phases read_phases(const LedgerView& view, const std::map<Space, SpaceUsage>& memory);

}  // namespace memwatch::report
