#include "builders/gate_builder.h"

#include <algorithm>

#include "model/text.h"

namespace memwatch::report {
namespace {

// Whether a process that was not watched was by far the largest. The kernel counts its peak RSS
// with those of the others.
bool has_unexplained_rss(const RunState& run, const Memory& memory) {
  constexpr std::uint64_t kLibrariesAndStacks = 16 * kMiB;
  std::uint64_t explained = 0;
  for (const auto& [space, usage] : memory) explained += is_host(space) ? usage.all.peak_bytes : 0;
  for (const WatchedProcess* process : run.processes)
    explained = std::max(explained, process->peak_rss_bytes);
  return run.facts.peak_rss_bytes > explained + explained / 4 + kLibrariesAndStacks;
}

}  // namespace

GateBuilder::GateBuilder(const Options& options, std::optional<Profile> baseline)
    : options_(options),
      baseline_(std::move(baseline)),
      needs_cuda_((options.budget && needs_cuda(*options.budget)) ||
                  (baseline_ && uses_cuda(baseline_->memory))) {}

void GateBuilder::note(const std::string& reason) {
  constexpr std::size_t kMostReasons = 5;
  if (blind_spots_.size() < kMostReasons && std::ranges::count(blind_spots_, reason) == 0)
    blind_spots_.push_back(reason);
}

void GateBuilder::note_blind_spots(const WatchedProcess& process) {
  const ledger::Header& header = process.ledger->header();
  if (header.allocator == ledger::Allocator::kUnseen)
    note(fmt::format("the heap of {} was not seen", process.name()));
  if (header.lost_blocks.get() != 0)
    note(fmt::format("memwatch had no memory to record all of {}", process.name()));
  if (process.ledger->is_damaged())
    note(fmt::format("{} wrote over memwatch's records", process.name()));
  if (needs_cuda_ && header.watches_cuda == 0)
    note("CUDA was not watched: MEMWATCH_CUDA is off, or memwatch was built without it");
}

void GateBuilder::note_unwatched(const RunState& run, const Memory& memory, Gate& gate) {
  if (run.ran_out_of_descriptors) note("the watcher had no descriptors for some processes");
  for (const WatchedProcess* process : run.processes) {
    if (process->pid != run.processes[0]->pid || process->unwatched_program().empty()) continue;
    note(process->name() + " could not be watched");
    return;
  }
  if (run.facts.unwatched_programs.empty()) return;
  if (has_unexplained_rss(run, memory)) {
    note(fmt::format("the largest process, with {} resident, was not watched",
                     size_text(run.facts.peak_rss_bytes)));
  }
  gate.notes.push_back("not watched, so not counted: " + unwatched_names(run.facts));
}

Gate GateBuilder::check(const RunState& run) {
  Gate gate;
  const Memory memory = run_memory(run);
  if (options_.budget) check_budget(*options_.budget, memory, run.facts, gate);
  if (baseline_) check_baseline(*baseline_, memory, options_.tolerance, gate);
  // The kernel knows the RSS of any program.
  if (std::ranges::all_of(gate.checks,
                          [](auto& check) { return check.measure == GateCheck::kRss; }))
    return gate;
  if (run.facts.sample_bytes != 0) {
    gate.notes.push_back(
        fmt::format("{}, the heap's figures are estimates",
                    options_.sample != 0 ? "with MEMWATCH_SAMPLE" : "since memory ran short"));
  }
  for (const WatchedProcess* process : run.processes) note_blind_spots(*process);
  note_unwatched(run, memory, gate);
  gate.unchecked.insert(gate.unchecked.end(), blind_spots_.begin(), blind_spots_.end());
  return gate;
}

}  // namespace memwatch::report
