// An alarm's shares and holders: taken at its moment, and named later.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "builders/watched_process.h"
#include "model/alarm.h"
#include "symbols/symbolizer.h"

namespace memwatch::report {

struct PendingAlarm {
  struct Holdings {
    std::shared_ptr<LedgerFile> ledger;
    std::string program;
    std::vector<SiteTotal> sites;
  };

  Alarm alarm;  // Without holders or a next step.
  std::vector<Holdings> holdings;
};

// Uses the processes' latest residency. Those that a limit of one process is not about are left
// out.
PendingAlarm gather_holdings(Alarm alarm, std::span<const WatchedProcess* const> processes);

// Beyond `most_sites` in all, the lighter ones of each process are not told apart.
Alarm resolve(const PendingAlarm& pending, Symbolizer& symbolizer,
              std::size_t most_sites = SIZE_MAX);

}  // namespace memwatch::report
