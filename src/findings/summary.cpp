#include <algorithm>
#include <map>
#include <ranges>

#include "findings/findings.h"
#include "findings/sections.h"
#include "model/text.h"
#include "naming/call_site.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kFailuresListed = 5;

std::string headline(const Report& report) {
  const std::string facts = outcome_text(report);
  const auto line = [&](std::string_view shown) {
    return fmt::format("summary of \"{}\": {}", shown, facts);
  };
  const std::size_t taken = kPrefix.size() + line("").size();
  return line(shortened(command_text(report), kLineWidth - std::min(taken, kLineWidth - 8)));
}

std::string_view category_of(const Diagnosis& diagnosis) {
  if (diagnosis.out_of_memory) return "out of memory";
  if (diagnosis.verdict == Verdict::kSizeBug) return "with a wrong size";
  return diagnosis.verdict == Verdict::kNotMemory ? "not about memory" : "unexplained";
}

List event_list(const Event& event, std::uint64_t count, std::string_view remark) {
  const std::uint64_t bytes = event.request.bytes();
  const std::string what =
      fmt::format("{}{}{}{}", count == 1 ? "" : count_text(count) + " x ", printable(event.call),
                  bytes == 0 ? "" : " of " + size_text(bytes), remark);
  return {{what, "at " + call_site_name(event.frames)}};
}

void add_failures(Finding& finding, const Report& report) {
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
      kinds[category_of(failure.diagnosis)] += failure.count;
      retries += failure.retries;
      Listed& entry = listed[{failure.outcome, call_site_name(failure.frames), failure.call,
                              failure.diagnosis.verdict}];
      entry = {&failure, entry.count + failure.count};
    }
  }
  for (const ProcessGroup& group : report.other_processes) {
    if (group.failures != 0) kinds["others in processes that are not listed"] += group.failures;
  }
  std::string counts;
  for (const auto& [kind, count] : kinds) counts += fmt::format("{} {}, ", count_text(count), kind);
  finding.add("failures",
              kinds.empty() ? "none" : fmt::format("{}{} retried", counts, count_text(retries)));
  for (const auto& [key, entry] : listed | std::views::take(kFailuresListed)) {
    const Failure& failure = *entry.latest;
    finding.add("", event_list(failure, entry.count,
                               fmt::format(" [{}], {},", name_of(failure.diagnosis.verdict),
                                           name_of(failure.outcome))));
  }
  if (listed.size() > kFailuresListed)
    finding.add("", "and " + counted(listed.size() - kFailuresListed, "more site"));
}

void add_large_allocations(Finding& finding, const Report& report) {
  std::uint64_t count = 0;
  const Event* largest = nullptr;
  for (const Process& process : report.processes) {
    for (const Event& event : process.large_allocations) {
      count += event.count;
      if (largest == nullptr || event.request.bytes() > largest->request.bytes()) largest = &event;
    }
  }
  if (largest == nullptr) return;
  finding.add("flagged", counted(count, "allocation") + " at or over MEMWATCH_LARGE, such as");
  finding.add("", event_list(*largest, 1, ""));
}

void add_kills(Finding& finding, const Report& report) {
  // The headline says how a single process ended.
  if (report.oom_kills + report.other_kills == 0 ||
      (report.process_count < 2 && report.end.is_alarming()))
    return;
  finding.add("kills", fmt::format("{} by the OOM killer, {} with no sign of it",
                                   count_text(report.oom_kills), count_text(report.other_kills)));
}

}  // namespace

Finding summary_totals(const Report& report, const Options& options) {
  Finding finding{headline(report), kWideLabelWidth};
  add_usage(finding, report);
  add_failures(finding, report);
  add_large_allocations(finding, report);
  add_kills(finding, report);
  add_ranks(finding, report);
  add_processes(finding, report);
  add_phases(finding, report, options);
  return finding;
}

Finding summary_sites(const Report& report, std::size_t most_rows, std::uint64_t min_bytes) {
  constexpr std::size_t kShortTable = 2;
  const Space leading = leading_host_space(report);
  const std::uint64_t least_peak = std::max(report.peak_in(leading) / 10, 4 * kMiB);
  Finding finding;
  for (const Space space : spaces_with_site_tables(report)) {
    const bool is_lesser = is_host(space) && space != leading;
    if (is_lesser && space != Space::kHeap && report.peak_in(space) < least_peak) continue;
    add_site_table(finding, report, space, is_lesser ? std::min(most_rows, kShortTable) : most_rows,
                   min_bytes);
  }
  for (const std::string& note : report.notes) finding.add("note", printable(note));
  return finding;
}

}  // namespace memwatch::report
