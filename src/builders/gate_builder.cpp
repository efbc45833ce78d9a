#include "builders/gate_builder.h"

#include <algorithm>

#include "model/text.h"

namespace memwatch::report {
namespace {

using Memory = std::map<Space, SpaceUsage>;

void check_budget(const Budget& budget, Memory memory, const RunFacts& facts, Gate& gate) {
  const auto check = [&](GateCheck::Measure measure, Space space, std::uint64_t value,
                         std::uint64_t allowed) {
    if (allowed != kNever) gate.checks.push_back({measure, space, value, allowed, {}, {}});
  };
  const auto check_peak = [&](Space space, std::uint64_t allowed) {
    check(GateCheck::kPeak, space, memory[space].all.peak_bytes, allowed);
  };
  Space fullest_device = Space::kFirstDevice;
  std::uint64_t device_peak = 0;
  for (const auto& [space, usage] : memory) {
    if (!is_device(space) || usage.all.peak_bytes <= device_peak) continue;
    fullest_device = space;
    device_peak = usage.all.peak_bytes;
  }
  check_peak(Space::kHeap, budget.heap);
  check_peak(Space::kMapped, budget.mapped);
  check_peak(Space::kPinned, budget.pinned);
  check_peak(fullest_device, budget.cuda);
  const Usage& heap = memory[Space::kHeap].all;
  check(GateCheck::kLive, Space::kHeap, heap.live_bytes, budget.live);
  check(GateCheck::kAllocations, Space::kHeap, heap.allocations, budget.allocations);
  check(GateCheck::kRss, Space::kHeap, facts.peak_rss_bytes, budget.rss);
  if (facts.peak_rss_bytes <= budget.rss && budget.rss != kNever &&
      (facts.peak_rss_bytes == 0 || facts.peak_rss_is_lower_bound))
    gate.unchecked.emplace_back("the peak RSS is not known up to the program's end");
}

void check_baseline(const Profile& baseline, const Memory& memory, Amount tolerance, Gate& gate) {
  for (const auto& [space, usage] : memory) {
    const std::uint64_t old_peak = baseline.usage_in(space).peak_bytes;
    // Runtimes map whole arenas and stacks, and one more of them is no regression in a large heap.
    const std::uint64_t scale = std::max(
        old_peak, space == Space::kMapped ? baseline.usage_in(Space::kHeap).peak_bytes : 0);
    const long double allowed =
        static_cast<long double>(old_peak) + tolerance.bytes +
        static_cast<std::uint64_t>(std::min(tolerance.share * static_cast<double>(scale), 0x1p63));
    gate.checks.push_back({GateCheck::kPeak,
                           space,
                           usage.all.peak_bytes,
                           allowed < kNever ? static_cast<std::uint64_t>(allowed) : kNever,
                           old_peak,
                           {}});
  }
}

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

GateChecker::GateChecker(const Options& options, std::optional<Profile> baseline)
    : options_(options),
      baseline_(std::move(baseline)),
      needs_cuda_(
          (options.budget && std::min(options.budget->cuda, options.budget->pinned) != kNever) ||
          (baseline_ && is_cuda(baseline_->memory.rbegin()->first))) {}

void GateChecker::note(const std::string& reason) {
  constexpr std::size_t kMostReasons = 5;
  if (blind_spots_.size() < kMostReasons && std::ranges::count(blind_spots_, reason) == 0)
    blind_spots_.push_back(reason);
}

void GateChecker::note_blind_spots(const WatchedProcess& process) {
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

void GateChecker::note_unwatched(const RunState& run, const Memory& memory, Gate& gate) {
  if (run.facts.ran_out_of_descriptors) note("the watcher had no descriptors for some processes");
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

Gate GateChecker::check(const RunState& run) {
  Gate gate;
  const Memory memory = run_memory(run);
  if (options_.budget) check_budget(*options_.budget, memory, run.facts, gate);
  if (baseline_) check_baseline(*baseline_, memory, options_.tolerance, gate);
  // The kernel knows the RSS of any program.
  if (std::ranges::all_of(gate.checks,
                          [](auto& check) { return check.measure == GateCheck::kRss; }))
    return gate;
  if (options_.sample != 0)
    gate.notes.emplace_back("with MEMWATCH_SAMPLE, the heap's figures are estimates");
  for (const WatchedProcess* process : run.processes) note_blind_spots(*process);
  note_unwatched(run, memory, gate);
  gate.unchecked.insert(gate.unchecked.end(), blind_spots_.begin(), blind_spots_.end());
  return gate;
}

}  // namespace memwatch::report
