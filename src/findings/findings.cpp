#include "findings/findings.h"

#include <algorithm>
#include <span>

namespace memwatch::report {

std::vector<Finding> event_findings(const Report& report, const Options& options) {
  // The unresolved failures that came last, or if there are none, the last of the others.
  std::vector<std::pair<const Process*, const Failure*>> failures;
  for (const Process& process : report.processes) {
    for (const Failure& failure : process.failures) failures.emplace_back(&process, &failure);
  }
  std::ranges::stable_partition(
      failures, [](auto& entry) { return entry.second->outcome != Outcome::kUnresolved; });
  const std::size_t shown =
      std::min<std::size_t>(failures.size(), std::max<std::uint64_t>(options.max_reports, 1));
  std::vector<Finding> findings;
  for (const auto& [process, failure] : std::span(failures).last(shown))
    findings.push_back(failure_finding(*process, *failure, options));
  for (const Alarm& alarm : report.alarms) findings.push_back(alarm_finding(alarm, options));
  if (!report.complete) {
    findings.push_back(
        {"this report is unfinished: the run is still going, or its watcher was killed with it"});
  }
  return findings;
}

std::vector<Finding> findings_by_tone(const Report& report, const Options& options) {
  std::vector<Finding> findings = event_findings(report, options);
  if (report.gate) findings.push_back(gate_finding(*report.gate, options));
  std::ranges::stable_sort(findings, {}, &Finding::tone);
  return findings;
}

}  // namespace memwatch::report
