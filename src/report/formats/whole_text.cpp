#include "report/formats/whole_text.h"

#include <algorithm>
#include <span>

#include "report/render/alarm_text.h"
#include "report/render/event_text.h"
#include "report/render/summary_text.h"

namespace memwatch::report {
namespace {

// The unresolved failures that came last, or if there are none, the last of the others.
std::vector<Finding> failure_findings(const Report& report, const Options& options) {
  std::vector<std::pair<const Process*, const Failure*>> failures;
  for (const Process& process : report.processes) {
    for (const Failure& failure : process.failures) failures.emplace_back(&process, &failure);
  }
  std::ranges::stable_partition(
      failures, [](auto& entry) { return entry.second->outcome != Outcome::kUnresolved; });
  const std::size_t shown =
      std::min<std::size_t>(failures.size(), std::max<std::uint64_t>(options.max_reports, 1));
  std::vector<Finding> findings;
  for (const auto& [process, failure] : std::span(failures).last(shown)) {
    findings.push_back(
        {failure->outcome == Outcome::kUnresolved, failure_text(*process, *failure, options)});
  }
  return findings;
}

}  // namespace

std::vector<Finding> findings_of(const Report& report, const Options& options) {
  std::vector<Finding> findings = failure_findings(report, options);
  for (const Alarm& alarm : report.alarms)
    findings.push_back({alarm.kind == Alarm::kKill, alarm_text(alarm, options)});
  if (!report.complete) {
    findings.push_back({false,
                        "memwatch: this report is unfinished: the run is still going, or its "
                        "watcher was killed with it\n"});
  }
  return findings;
}

std::vector<Finding> faults_first(std::vector<Finding> findings) {
  std::ranges::stable_partition(findings, &Finding::is_fault);
  return findings;
}

std::string whole_text(const Report& report, const Options& options) {
  std::string text;
  for (const Finding& finding : findings_of(report, options)) text += finding.text;
  return text + summary_text(report, options);
}

}  // namespace memwatch::report
