#include "run/gate_status.h"

namespace memwatch::run {

std::optional<int> gate_status(const Membership& membership, const Options& options,
                               TextWriter& complaint) {
  // The page knows of the gate even if an exec has dropped the variables.
  const SharedRun* page = membership.page();
  const GateState state = page == nullptr ? GateState::kNone : page->gate.load();
  if (state == GateState::kPassed || (state == GateState::kNone && !options.has_gate()))
    return std::nullopt;
  const int code =
      state == GateState::kNone ? static_cast<int>(options.exit_code) : page->gate_exit_code;
  if (state != GateState::kFailed) {
    complaint << "memwatch: gate failed: it could not be checked, because the watcher "
              << membership.trouble() << "; exit status " << code << '\n';
  }
  return code;
}

}  // namespace memwatch::run
