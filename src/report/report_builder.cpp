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

void note_unwatched_programs(Report& report) {
  constexpr std::size_t kNamesListed = 5;
  std::string names;
  std::size_t listed = 0;
  for (const auto& [name, count] : report.unwatched_programs) {
    if (listed++ == kNamesListed) {
      names += fmt::format(" and {} more", report.unwatched_programs.size() - kNamesListed);
      break;
    }
    names += fmt::format("{}{}{}", listed == 1 ? "" : ", ", printable(name),
                         count == 1 ? "" : fmt::format(" ({} times)", count_text(count)));
  }
  if (report.ran_out_of_descriptors) {
    report.notes.push_back(
        "some processes were not watched: the watcher needs two descriptors for each, and reached "
        "the hard ulimit -n");
  } else if (listed != 0) {
    report.notes.push_back(fmt::format(
        "not watched: {}: static, set-id, sanitized, sandboxed, or started without LD_PRELOAD",
        names));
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

Report build_report(const RunState& run, Symbolizer& symbolizer) {
  const RunFacts& facts = run.facts;
  Report report;
  static_cast<RunFacts&>(report) = facts;
  report.command = without_secrets(facts.command);
  for (const PendingAlarm& alarm : run.alarms) report.alarms.push_back(resolve(alarm, symbolizer));
  note_unwatched_programs(report);
  report.saw_heap = std::ranges::any_of(run.processes, [](const WatchedProcess* watched) {
    return watched->ledger->header().allocator != ledger::Allocator::kUnseen &&
           watched->unwatched_program().empty();
  });

  for (const WatchedProcess* watched : run.processes) {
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
  if (report.process_count > 1) raise_to_run_peaks(report.memory, run.gauges);
  std::ranges::move(symbolizer.notes(), std::back_inserter(report.notes));
  return report;
}

}  // namespace memwatch::report
