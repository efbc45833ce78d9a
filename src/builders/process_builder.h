// One process's part of the report, from its ledger and the watcher's evidence.
#pragma once

#include <vector>

#include "builders/failure_builder.h"
#include "builders/watched_process.h"
#include "model/report.h"
#include "symbols/symbolizer.h"

namespace memwatch::report {

class ProcessBuilder {
 public:
  ProcessBuilder(const WatchedProcess& watched, Symbolizer& symbolizer);

  // Name, ids and end only.
  [[nodiscard]] Process identity() const;
  Process whole();

  FailureBuilder& failures() { return failures_; }
  Symbolizer::ForProcess& symbols() { return symbols_; }

 private:
  std::vector<Site> sites(std::vector<SiteTotal> totals);

  const WatchedProcess& watched_;
  LedgerView view_;
  Symbolizer::ForProcess symbols_;
  FailureBuilder failures_;
};

}  // namespace memwatch::report
