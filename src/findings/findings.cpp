#include "findings/findings.h"

#include <algorithm>
#include <span>

#include "findings/alarm.h"
#include "findings/event.h"
#include "findings/gate.h"
#include "findings/summary.h"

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
    const bool is_fault = failure->outcome == Outcome::kUnresolved;
    findings.push_back({is_fault ? Finding::kFault : Finding::kWarning,
                        failure_text(*process, *failure, options)});
  }
  return findings;
}

std::vector<Finding> findings_before_summary(const Report& report, const Options& options) {
  std::vector<Finding> findings = failure_findings(report, options);
  for (const Alarm& alarm : report.alarms) {
    findings.push_back({alarm.kind == Alarm::kKill ? Finding::kFault : Finding::kWarning,
                        alarm_text(alarm, options)});
  }
  if (!report.complete) {
    findings.push_back({Finding::kWarning,
                        "memwatch: this report is unfinished: the run is still going, or its "
                        "watcher was killed with it\n"});
  }
  return findings;
}

}  // namespace

std::vector<Finding> findings_of(const Report& report, const Options& options) {
  std::vector<Finding> findings = findings_before_summary(report, options);
  if (report.gate) {
    findings.push_back({report.gate->passed() ? Finding::kGood : Finding::kFault,
                        gate_text(*report.gate, options)});
  }
  std::ranges::stable_sort(findings, {}, &Finding::tone);
  return findings;
}

std::string whole_text(const Report& report, const Options& options) {
  std::string text;
  for (const Finding& finding : findings_before_summary(report, options)) text += finding.text;
  text += summary_text(report, options);
  return report.gate ? text + gate_text(*report.gate, options) : text;
}

}  // namespace memwatch::report
