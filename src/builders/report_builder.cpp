#include "builders/report_builder.h"

#include <algorithm>

#include "builders/process_builder.h"
#include "builders/secrets.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

void add_note(std::vector<std::string>& notes, std::string note) {
  constexpr std::size_t kMostNotes = 5;
  if (notes.size() < kMostNotes && std::ranges::find(notes, note) == notes.end()) {
    notes.push_back(std::move(note));
  }
}

void note_blind_spots(const WatchedProcess& watched, const Process& process,
                      std::vector<std::string>& notes) {
  const std::string name = printable(process.name);
  for (std::string& note : losses_of(*watched.ledger, name)) add_note(notes, std::move(note));
  constexpr std::uint64_t kWorthNoting = 16 * kMiB;
  if (process.resident && process.resident->unexplained_bytes >
                              std::max(process.resident->rss_bytes / 2, kWorthNoting)) {
    add_note(notes,
             fmt::format("most of the memory of {} was invisible ({} of {}): a built-in allocator, "
                         "Go, reservations enabled by mprotect, stacks or static data",
                         name, size_text(process.resident->unexplained_bytes),
                         size_text(process.resident->rss_bytes)));
  }
}

void note_unwatched_programs(const RunState& run, Report& report) {
  if (run.ran_out_of_descriptors) {
    report.notes.push_back(
        "some processes were not watched: the watcher needs two descriptors for each, and reached "
        "the hard ulimit -n");
  } else if (!report.unwatched_programs.empty()) {
    report.notes.push_back(fmt::format(
        "not watched: {}: static, set-id, musl, 32-bit, sanitized, sandboxed, or started "
        "without LD_PRELOAD",
        unwatched_names(report)));
  }
}

// The run's gauges give the peak of one moment, but lack the batches that processes have yet to add
// to them. So a single process's peak stands where it is higher.
void raise_to_run_peaks(Memory& memory, const ledger::RunGauges& gauges) {
  for (auto& [space, usage] : memory) {
    const ledger::RunGauge& gauge = gauges[index_of(space)];
    const auto raise = [](Usage& part, std::int64_t peak) {
      part.peak_bytes = std::max(part.peak_bytes, Figures::at_least_zero(peak));
    };
    raise(usage.all, gauge.peak.get());
    raise(usage.large, gauge.large_peak.get());
    raise(usage.small, gauge.small_peak.get());
  }
}

// A process that replaced its program is still one process.
std::uint64_t count_processes(const RunState& run) {
  std::uint64_t count = std::ranges::count_if(
      run.processes, [](const WatchedProcess* watched) { return watched->end.kind != End::kExec; });
  for (const ProcessGroup& group : run.facts.other_processes) count += group.count;
  return count;
}

// Completes the sum over the listed processes.
void add_rest_of_run(Memory& memory, const RunState& run) {
  for (const ProcessGroup& group : run.facts.other_processes) accumulate(memory, group.memory);
  if (count_processes(run) > 1) raise_to_run_peaks(memory, run.gauges);
}

}  // namespace

Memory run_memory(const RunState& run) {
  Memory memory;
  for (const WatchedProcess* watched : run.processes)
    accumulate(memory, take_snapshot(watched->ledger->view()).memory);
  add_rest_of_run(memory, run);
  return memory;
}

std::string unwatched_names(const RunFacts& facts) {
  constexpr std::size_t kNamesListed = 5;
  std::string names;
  std::size_t listed = 0;
  for (const auto& [name, count] : facts.unwatched_programs) {
    if (listed++ == kNamesListed) {
      names += fmt::format(" and {} more", facts.unwatched_programs.size() - kNamesListed);
      break;
    }
    names += fmt::format("{}{}{}", listed == 1 ? "" : ", ", printable(name),
                         count == 1 ? "" : fmt::format(" ({} times)", count_text(count)));
  }
  return names;
}

Report build_report(const RunState& run, Symbolizer& symbolizer) {
  const RunFacts& facts = run.facts;
  Report report;
  static_cast<RunFacts&>(report) = facts;
  report.command = without_secrets(facts.command);
  for (const PendingAlarm& alarm : run.alarms) report.alarms.push_back(resolve(alarm, symbolizer));
  note_unwatched_programs(run, report);
  report.saw_heap = std::ranges::any_of(run.processes, [](const WatchedProcess* watched) {
    return watched->ledger->header().allocator != ledger::Allocator::kUnseen &&
           watched->unwatched_program().empty();
  });

  for (const WatchedProcess* watched : run.processes) {
    Process& process = report.processes.emplace_back(ProcessBuilder(*watched, symbolizer).whole());
    process.phases = read_phases(watched->ledger->view(), process.memory);
    accumulate(report.memory, process.memory);
    for (const std::string& note : device_notes(watched->ledger->view()))
      add_note(report.notes, note);
    note_blind_spots(*watched, process, report.notes);
  }
  report.process_count = count_processes(run);
  add_rest_of_run(report.memory, run);
  std::ranges::move(symbolizer.notes(), std::back_inserter(report.notes));
  return report;
}

}  // namespace memwatch::report
