// The watcher's side of the gate: holds the baseline, and gives the root the verdict.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/outputs.h"
#include "ledger/run_page.h"
#include "report/compare/profile.h"
#include "report/report_builder.h"

namespace memwatch::cli {

class Gatekeeper {
 public:
  Gatekeeper(ledger::RunPage& page, Outputs& outputs, int root_pid);

  // Before any report is written, since one may replace the baseline.
  void read_baseline();

  // Once, when the root has ended. None for a run with no gate.
  std::optional<report::Gate> decide(const report::RunState& run);

  [[nodiscard]] const report::Profile* baseline() const {
    return baseline_ ? &*baseline_ : nullptr;
  }

 private:
  ledger::RunPage& page_;
  Outputs& outputs_;
  std::string baseline_path_;
  std::optional<report::Profile> baseline_;
  std::vector<std::string> troubles_;
};

}  // namespace memwatch::cli
