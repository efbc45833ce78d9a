// A ledger's contents as plain values.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/site.h"
#include "snapshot/ledger_file.h"

namespace memwatch::report {

using ledger::SiteId;

struct SiteTotal {
  SiteId id;
  Space space;
  SiteFigures figures;
};

// The counts at one moment.
struct Snapshot {
  std::map<Space, SpaceUsage> memory;  // The heap, and every other space that was used.
  std::vector<SiteTotal> sites;
};
Snapshot take_snapshot(const LedgerView& view);

// Empty for a forked child. A command that was cut short ends with "...".
std::vector<std::string> read_command(const LedgerView& view);

}  // namespace memwatch::report
