#include "watcher/run_gate.h"

#include <malloc.h>

#include <algorithm>
#include <stdexcept>

#include "formats/json/json.h"
#include "model/text.h"

namespace memwatch::watcher {
namespace {

using namespace report;
using run::GateState;

Profile load_baseline(const std::string& path) {
  const Report report = load_report(path);
  if (!report.complete) throw std::runtime_error(path + " is from a run that had not finished");
  if (!report.saw_heap) throw std::runtime_error(path + " is from a run whose heap was not seen");
  return Profile(report);
}

// The library can change the root's status only if the root went through the exit hooks.
bool root_called_exit(const RunState& run) {
  return std::ranges::any_of(run.processes, [&](const WatchedProcess* process) {
    return process->pid == run.processes[0]->pid && process->ledger->header().exited.load() != 0;
  });
}

}  // namespace

RunGate::RunGate(run::SharedRun& shared, Outputs& outputs, int root_pid)
    : shared_(shared),
      outputs_(outputs),
      baseline_path_(run_path(outputs.options.baseline, root_pid)) {
  const Options& options = outputs.options;
  if (!options.has_gate()) return;
  shared.gate_exit_code = static_cast<std::uint8_t>(options.exit_code);
  shared.gate.store(GateState::kUndecided);
  if (!options.budget_text.empty() && !options.budget) {
    problems_.push_back(fmt::format("MEMWATCH_BUDGET=\"{}\" could not be read",
                                    shortened(std::string(options.budget_text), 60)));
  }
}

void RunGate::prepare() {
  if (!outputs_.options.has_gate()) return;
  std::optional<Profile> baseline;
  try {
    if (!baseline_path_.empty()) baseline = load_baseline(baseline_path_);
  } catch (const std::exception& error) {
    problems_.push_back(fmt::format("MEMWATCH_BASELINE: {}", error.what()));
    // Said at the start, so that nobody waits hours for a run that must fail.
    outputs_.text.print_to_stderr(
        fmt::format("memwatch: {}; the run will fail\n", printable(problems_.back())));
  }
  builder_.emplace(outputs_.options, std::move(baseline));
  // The rest of the parsed report would count against the job's memory.
  malloc_trim(0);
}

std::optional<Gate> RunGate::decide(const RunState& run) {
  if (!builder_) return std::nullopt;
  Gate gate = builder_->check(run);
  gate.unchecked.insert(gate.unchecked.begin(), problems_.begin(), problems_.end());
  shared_.gate.store(gate.passed() ? GateState::kPassed : GateState::kFailed);
  if (gate.passed()) return gate;
  const End end = run.facts.end;
  if (!end.is_success() && end.kind != End::kUnknown) {
    gate.notes.push_back(fmt::format("the program's own status stands: {}", end_text(end)));
  } else if (shared_.supervised != 0 || root_called_exit(run)) {
    gate.exit_code = shared_.gate_exit_code;
  } else {
    gate.notes.emplace_back(
        "the exit status is unchanged: a preload cannot set that of this program; use `memwatch "
        "run`");
  }
  return gate;
}

}  // namespace memwatch::watcher
