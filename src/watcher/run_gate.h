// The watcher's side of the gate: holds the baseline, and gives the root the result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "builders/gate_builder.h"
#include "output/outputs.h"
#include "run/shared_run.h"

namespace memwatch::watcher {

class RunGate {
 public:
  RunGate(run::SharedRun& shared, Outputs& outputs, int root_pid);

  // Reads the baseline, before any report is written that may replace it.
  void prepare();

  void note_end(const report::WatchedProcess& process) {
    if (builder_) builder_->note_blind_spots(process);
  }

  // Once, when the root has ended. None for a run with no gate.
  std::optional<report::Gate> decide(const report::RunState& run);

  [[nodiscard]] const report::Profile* baseline() const {
    return builder_ ? builder_->baseline() : nullptr;
  }

 private:
  run::SharedRun& shared_;
  Outputs& outputs_;
  std::string baseline_path_;
  std::optional<report::GateBuilder> builder_;  // None for a run with no gate.
  std::vector<std::string> problems_;
};

}  // namespace memwatch::watcher
