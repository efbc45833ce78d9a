#include "run/gate_status.h"

namespace memwatch::run {

std::optional<int> gate_status(const Membership& membership, const Options& options,
                               TextWriter& complaint) {
  // The SharedRun knows of the gate even if an exec has dropped the variables.
  const SharedRun* shared = membership.shared_run();
  const GateState state = shared == nullptr ? GateState::kNone : shared->gate.load();
  if (state == GateState::kPassed || (state == GateState::kNone && !options.has_gate()))
    return std::nullopt;
  const int code =
      state == GateState::kNone ? static_cast<int>(options.exit_code) : shared->gate_exit_code;
  if (state != GateState::kFailed) {
    complaint << "memwatch: gate failed: it could not be checked, because the watcher "
              << membership.watcher_problem() << "; exit status " << code << '\n';
  }
  return code;
}

}  // namespace memwatch::run
