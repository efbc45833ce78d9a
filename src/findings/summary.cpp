#include "findings/summary.h"

#include <algorithm>
#include <map>

#include "findings/phases.h"
#include "findings/processes.h"
#include "findings/ranks.h"
#include "findings/site_table.h"
#include "findings/usage.h"
#include "formats/text/text.h"
#include "model/text.h"
#include "naming/call_site.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kFailuresListed = 5;

std::string duration_text(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 600) return fmt::format("{:.1f} s", seconds);
  return seconds < 36'000 ? fmt::format("{:.0f} min", seconds / 60)
                          : fmt::format("{:.1f} h", seconds / 3600);
}

std::string headline(const Report& report) {
  const std::string facts = outcome_text(report);
  const auto line = [&](std::string_view shown) {
    return fmt::format("memwatch: summary of \"{}\": {}", shown, facts);
  };
  const std::size_t room = kLineWidth - std::min(line("").size(), kLineWidth - 8);
  return line(shortened(command_text(report), room)) + '\n';
}

std::string_view kind_of(const Diagnosis& diagnosis) {
  if (diagnosis.out_of_memory) return "out of memory";
  if (diagnosis.verdict == Verdict::kSizeBug) return "with a wrong size";
  return diagnosis.verdict == Verdict::kNotMemory ? "not about memory" : "unexplained";
}

std::string event_row(const Event& event, std::uint64_t count, std::string_view remark) {
  const std::uint64_t bytes = event.request.bytes();
  const std::string what =
      fmt::format("{}{}{}{}", count == 1 ? "" : count_text(count) + " x ", printable(event.call),
                  bytes == 0 ? "" : " of " + size_text(bytes), remark);
  return labelled_pieces("", {what, "at " + call_site_name(event.frames)}, SIZE_MAX,
                         kSummaryIndent);
}

std::string failure_lines(const Report& report) {
  struct Listed {
    const Failure* latest;
    std::uint64_t count;
  };
  std::map<std::string_view, std::uint64_t> kinds;
  std::map<std::tuple<Outcome, std::string, std::string, Verdict>, Listed>
      listed;  // Unresolved first.
  std::uint64_t retries = 0;
  for (const Process& process : report.processes) {
    for (const Failure& failure : process.failures) {
      kinds[kind_of(failure.diagnosis)] += failure.count;
      retries += failure.retries;
      Listed& entry = listed[{failure.outcome, call_site_name(failure.frames), failure.call,
                              failure.diagnosis.verdict}];
      entry = {&failure, entry.count + failure.count};
    }
  }
  for (const auto& [name, group] : report.other_processes) {
    if (group.failures != 0) kinds["others in processes that are not listed"] += group.failures;
  }
  if (kinds.empty()) return summary_line("failures", "none");

  std::string counts;
  for (const auto& [kind, count] : kinds) counts += fmt::format("{} {}, ", count_text(count), kind);
  std::string out =
      summary_line("failures", fmt::format("{}{} retried", counts, count_text(retries)));
  std::size_t shown = 0;
  for (const auto& [key, entry] : listed) {
    if (shown++ == kFailuresListed)
      return out + summary_line("", fmt::format("and {}", counted(listed.size() - kFailuresListed,
                                                                  "more site")));
    const Failure& failure = *entry.latest;
    out += event_row(
        failure, entry.count,
        fmt::format(" [{}], {},", name_of(failure.diagnosis.verdict), name_of(failure.outcome)));
  }
  return out;
}

std::string large_allocation_lines(const Report& report) {
  std::uint64_t count = 0;
  const Event* largest = nullptr;
  for (const Process& process : report.processes) {
    for (const Event& event : process.large_allocations) {
      count += event.count;
      if (largest == nullptr || event.request.bytes() > largest->request.bytes()) largest = &event;
    }
  }
  if (largest == nullptr) return {};
  return summary_line("flagged", fmt::format("{} at or over MEMWATCH_LARGE, such as",
                                             counted(count, "allocation"))) +
         event_row(*largest, 1, "");
}

std::string kill_lines(const Report& report) {
  // The headline says how a single process ended.
  if (report.oom_kills + report.other_kills == 0 ||
      (report.process_count < 2 && report.end.is_alarming()))
    return {};
  return summary_line("kills",
                      fmt::format("{} by the OOM killer, {} with no sign of it",
                                  count_text(report.oom_kills), count_text(report.other_kills)));
}

std::string totals_lines(const Report& report) {
  const bool saw_any = std::ranges::any_of(
      report.memory, [](const auto& entry) { return entry.second.all.allocations != 0; });
  return saw_any || report.saw_heap ? usage_lines(report) : summary_line("heap", "not seen");
}

// The one of the heap and the mappings that gets the longer table. The heap's sites are what a
// reader expects, unless the mappings hold far more.
Space main_host_space(const Report& report) {
  return report.peak_in(Space::kMapped) / 4 > report.peak_in(Space::kHeap) ? Space::kMapped
                                                                           : Space::kHeap;
}

bool is_negligible(const Report& report, Space space) {
  const Space main = main_host_space(report);
  return space == Space::kMapped && space != main &&
         report.peak_in(space) < std::max(report.peak_in(main) / 10, 4 * kMiB);
}

std::string site_tables(const Report& report, const Options& options, std::size_t most_rows) {
  constexpr std::size_t kShortTable = 2;
  std::string out;
  for (const Space space : spaces_with_site_tables(report)) {
    if (is_negligible(report, space)) continue;
    const bool is_lesser = is_host(space) && space != main_host_space(report);
    out += site_table_text(report, space, is_lesser ? std::min(most_rows, kShortTable) : most_rows,
                           options.min_bytes);
  }
  return out;
}

std::size_t count_lines(std::string_view text) { return std::ranges::count(text, '\n'); }

}  // namespace

std::string command_text(const Report& report) {
  std::string command =
      report.command.empty() ? report.processes[0].name : std::string(base_name(report.command[0]));
  for (std::size_t index = 1; index < report.command.size(); ++index)
    command += ' ' + report.command[index];
  return printable(command);
}

std::string outcome_text(const Report& report) {
  std::string facts =
      fmt::format("{} after {}", end_text(report.end), duration_text(report.duration.count()));
  if (report.process_count > 1) facts += ", " + counted(report.process_count, "process", "es");
  if (report.peak_rss_bytes != 0) {
    facts += fmt::format(", peak RSS {}{}", size_text(report.peak_rss_bytes),
                         report.peak_rss_is_lower_bound ? "+" : "");
  }
  return facts;
}

std::string summary_text(const Report& report, const Options& options) {
  std::string out = headline(report) + totals_lines(report) + failure_lines(report) +
                    large_allocation_lines(report) + kill_lines(report) + rank_lines(report) +
                    resident_lines(report) + process_lines(report) + phase_tables(report, options);
  std::string notes;
  for (const std::string& note : report.notes) notes += labelled("note", printable(note));
  // Unless the user has said how many sites to list, the tables give way to keep the whole short.
  constexpr std::size_t kMostLines = 30;
  constexpr std::size_t kFewestRows = 4;
  std::string tables = site_tables(report, options, options.top);
  const std::size_t lines = count_lines(out + tables + notes);
  if (!options.top_is_set && lines > kMostLines) {
    tables = site_tables(report, options,
                         std::max(kFewestRows, excess(options.top, lines - kMostLines)));
  }
  return out + tables + notes;
}

bool deserves_summary(const Report& report, const Options& options) {
  const bool clean = report.end.is_success() && report.alarms.empty() &&
                     std::ranges::all_of(report.processes, [](const Process& process) {
                       return process.failures.empty();
                     });
  return !clean || highest_peak(report.memory) >= options.min_peak;
}

}  // namespace memwatch::report
