// A ledger's contents as plain values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/report.h"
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
  Memory memory;  // The heap, and every other space that was used.
  std::vector<SiteTotal> sites;
};
Snapshot take_snapshot(const LedgerView& view);

// Empty for a forked child. A command that was cut short ends with "...".
std::vector<std::string> read_command(const LedgerView& view);

// The phase that the process is in counts as ending now, with the live bytes of `memory`.
Phases read_phases(const LedgerView& view, const Memory& memory);

Devices read_devices(const LedgerView& view);
// What the figures of its devices leave out.
std::vector<std::string> device_notes(const LedgerView& view);

// What the ledger lacks, and why: one sentence for each loss, about the program called `name`.
std::vector<std::string> losses_of(const LedgerFile& ledger, std::string_view name);

}  // namespace memwatch::report
