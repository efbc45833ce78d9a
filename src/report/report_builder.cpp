#include "report/report_builder.h"

#include <algorithm>

#include "report/command_line.h"
#include "report/process_builder.h"
#include "report/text.h"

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
  const ledger::Header& header = watched.ledger->header();
  const std::string name = printable(process.name);
  if (header.allocator == ledger::Allocator::kUnseen) {
    add_note(notes, fmt::format("the heap of {} was not seen: its malloc is built in, or is "
                                "preloaded before libmemwatch.so",
                                name));
  }
  if (header.lost_blocks.get() != 0) {
    add_note(notes, fmt::format("memwatch was refused memory in {}, so its figures are lower "
                                "bounds: {} ({}) went unrecorded",
                                name, counted(header.lost_blocks.get(), "call"),
                                size_text(header.lost_bytes.get())));
  }
  if (header.lost_failures.get() != 0) {
    add_note(notes, fmt::format("memwatch had no memory to record {} in {}",
                                counted(header.lost_failures.get(), "failure"), name));
  }
  if (process.end.kind == End::kExit && !watched.exit_was_seen) {
    add_note(
        notes,
        fmt::format(
            "{} exited unseen: it may have started a program that is static or has no LD_PRELOAD",
            name));
  }
}

// The run's gauges miss what each process has not handed in, so no process's own peak may exceed
// them.
void raise_to_run_peaks(std::map<Space, SpaceUsage>& memory, const ledger::Gauges& gauges) {
  for (auto& [space, usage] : memory) {
    const ledger::Gauge& gauge = gauges[ledger::index_of(space)];
    const auto raise = [](Usage& part, std::int64_t peak) {
      part.peak_bytes = std::max(part.peak_bytes, Figures::at_least_zero(peak));
    };
    raise(usage.all, gauge.peak.get());
    raise(usage.large, gauge.large_peak.get());
    raise(usage.small, gauge.small_peak.get());
  }
}

}  // namespace

Report build_report(const RunFacts& facts, const ledger::Gauges& run_gauges,
                    std::span<const WatchedProcess* const> processes, Symbolizer& symbolizer) {
  Report report;
  static_cast<RunFacts&>(report) = facts;
  report.command = without_secrets(read_command(processes[0]->ledger->view()));

  for (const WatchedProcess* watched : processes) {
    const Process& process =
        report.processes.emplace_back(ProcessBuilder(*watched, symbolizer).whole());
    accumulate(report.memory, process.memory);
    for (const std::string& note : process.devices.notes) add_note(report.notes, note);
    note_blind_spots(*watched, process, report.notes);
    // A process that replaced its program is still one process.
    if (process.end.kind != End::kExec) ++report.process_count;
  }
  for (const auto& [name, group] : facts.other_processes) {
    accumulate(report.memory, group.memory);
    report.process_count += group.count;
  }
  if (report.process_count > 1) raise_to_run_peaks(report.memory, run_gauges);
  std::ranges::move(symbolizer.notes(), std::back_inserter(report.notes));
  return report;
}

}  // namespace memwatch::report
