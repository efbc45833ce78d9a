// One process's part of the report, from its ledger and the watcher's evidence.
#pragma once

#include <vector>

#include "report/model.h"
#include "report/symbolizer.h"
#include "report/watched_process.h"

namespace memwatch::report {

class ProcessBuilder {
 public:
  ProcessBuilder(const WatchedProcess& watched, Symbolizer& symbolizer);

  [[nodiscard]] const std::vector<EventTotal>& events() const { return events_; }

  // Name, ids and end only.
  [[nodiscard]] Process identity() const;
  Process whole();

  Event event(const EventTotal& total);
  // Without holders.
  Failure failure(const EventTotal& total);
  Failure diagnosed_failure(const EventTotal& total);

 private:
  std::vector<Site> resolve(const std::vector<SiteTotal>& totals);
  std::vector<Site> sites(std::vector<SiteTotal> totals);
  std::vector<Failure> failures();
  std::uint64_t count_retries(const EventTotal& total, const Stack& frames);

  const WatchedProcess& watched_;
  LedgerView view_;
  Symbolizer::ForProcess symbols_;
  std::vector<EventTotal> events_;
};

}  // namespace memwatch::report
