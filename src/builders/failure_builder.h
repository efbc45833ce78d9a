// One process's failures, from its ledger and the watcher's evidence.
#pragma once

#include <vector>

#include "builders/evidence.h"
#include "symbols/symbolizer.h"

namespace memwatch::report {

class FailureBuilder {
 public:
  // `carried_on`: the process exited 0, or went on to another program.
  FailureBuilder(const LedgerView& view, const EvidenceLog& evidence,
                 Symbolizer::ForProcess& symbols, bool carried_on)
      : view_(view),
        evidence_(evidence),
        symbols_(symbols),
        carried_on_(carried_on),
        events_(read_events(view)) {}

  [[nodiscard]] const std::vector<EventTotal>& events() const { return events_; }

  Event event(const EventTotal& total);
  // Without holders.
  Failure failure(const EventTotal& total);
  Failure diagnosed_failure(const EventTotal& total);
  // All of them, diagnosed, in the order of their latest occurrence.
  std::vector<Failure> failures();

 private:
  std::vector<Pin> pins_of(const EventTotal& total);
  std::uint64_t count_retries(const EventTotal& total, const Stack& frames);

  const LedgerView& view_;
  const EvidenceLog& evidence_;
  Symbolizer::ForProcess& symbols_;
  bool carried_on_;
  std::vector<EventTotal> events_;
};

}  // namespace memwatch::report
