// Whether the gate passes. It needs no symbols, so it stands however little memory is left to read
// them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "builders/report_builder.h"
#include "compare/gate_checks.h"

namespace memwatch::report {

class GateBuilder {
 public:
  GateBuilder(const Options& options, std::optional<Profile> baseline);

  // Notes whatever would let a run pass on figures that are too low. Call it as a process ends,
  // since the run may then keep only its totals.
  void note_blind_spots(const WatchedProcess& process);

  // The checks have no sites yet.
  Gate check(const RunState& run);

  [[nodiscard]] const Profile* baseline() const { return baseline_ ? &*baseline_ : nullptr; }

 private:
  void note_unwatched(const RunState& run, const Memory& memory, Gate& gate);
  void note(const std::string& reason);

  const Options& options_;
  std::optional<Profile> baseline_;
  bool needs_cuda_;
  std::vector<std::string> blind_spots_;
};

}  // namespace memwatch::report
