// What there is to say of each part of a report.
#pragma once

#include <vector>

#include "base/options.h"
#include "compare/diff.h"
#include "compare/job.h"
#include "model/finding.h"
#include "model/report.h"

namespace memwatch::report {

Finding failure_finding(const Process& process, const Failure& failure, const Options& options);
Finding large_allocation_finding(const Process& process, const Event& event);

// For a kill, a warning, or the status of a running job.
Finding alarm_finding(const Alarm& alarm, const Options& options);
Finding gate_finding(const Gate& gate, const Options& options);

// What a run printed before its summary: failures, kills and warnings.
std::vector<Finding> event_findings(const Report& report, const Options& options);
// Those and the gate's. The worst come first, for a document that is read from its top.
std::vector<Finding> findings_by_tone(const Report& report, const Options& options);

// The summary is its totals and then its sites, of which text shows as many as keep it short.
Finding summary_totals(const Report& report, const Options& options);
Finding summary_sites(const Report& report, std::size_t most_rows, std::uint64_t min_bytes);

Finding diff_finding(const Diff& diff, const Options& options);
// Without the suspect's explanation.
Finding job_finding(const Job& job, const Options& options);

}  // namespace memwatch::report
