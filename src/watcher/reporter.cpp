#include "watcher/reporter.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "compare/gate_checks.h"
#include "compare/min_peak.h"
#include "formats/json/json.h"
#include "formats/text/text.h"
#include "model/text.h"
#include "watcher/event_printer.h"

namespace memwatch::watcher {

using namespace report;
using namespace std::chrono_literals;
using std::chrono::steady_clock;
using Stage = OutputSet::Stage;

namespace {

Finding outcome_alone(const RunFacts& facts) {
  Report report;
  static_cast<RunFacts&>(report) = facts;
  return {"no memory left for a summary: " + outcome_text(report)};
}

// A guess at !is_minor that spares a quiet run the cost of symbols. The sum of all peaks is
// at least the run's.
bool may_deserve_summary(const RunState& run, const Options& options) {
  if (!run.facts.end.is_success() || !run.alarms.empty() || !run.facts.other_processes.empty())
    return true;
  std::uint64_t peaks = 0;
  for (const WatchedProcess* process : run.processes) {
    if (process->has_failed()) return true;
    peaks += highest_peak(take_snapshot(process->ledger->view()).memory);
  }
  return peaks >= options.min_peak;
}

}  // namespace

bool Reporter::publish(const RunState& run, Occasion occasion,
                       const std::function<bool()>& is_outdated) {
  stop_refresh();
  const Options& options = outputs_.options;
  const bool is_summary = occasion == Occasion::kSummary;
  if (is_summary) answers_.clear();
  const Stage stage = is_summary ? Stage::kFinal : Stage::kUpdate;
  const bool gate_failed = is_summary && run.facts.gate && !run.facts.gate->passed();
  const bool any_failure =
      std::ranges::any_of(run.processes, [](auto* process) { return process->has_failed(); });
  const bool may_summarise =
      occasion == Occasion::kRequest ||
      (is_summary && options.summary == Summary::kRun && may_deserve_summary(run, options));
  if (!outputs_.files.are_due(stage) && !may_summarise && !gate_failed &&
      !(is_summary && any_failure))
    return true;

  const int result = symbols_.run([&](Symbolizer& symbolizer) -> Delivery {
    const std::string overdue =
        is_summary ? overdue_diagnosis(run.processes, symbolizer, options) : "";
    const Report report = whole_report(run, symbolizer);
    const bool wanted = may_summarise && (!is_summary || !is_minor(report, options));
    return [=, this, summary = occasion == Occasion::kUpdate ? "" : summary_text(report, options),
            gate = gate_failed || (is_summary && wanted) ? report.gate : std::nullopt,
            documents = outputs_.files.render(report, stage)] {
      if (is_outdated && is_outdated()) return 1;
      // The files first: whoever sees the summary may go on to read them.
      const bool written = outputs_.files.write(documents);
      outputs_.text.print(overdue + (wanted ? summary : ""));
      if (!written && is_summary && (!wanted || outputs_.text.has_log()))
        outputs_.text.print_to_stderr(summary);
      if (gate) print_gate(*gate);
      return 0;
    };
  });
  const bool has_said_so = std::exchange(lacked_memory_, is_summary && result < 0);
  if (result >= 0) return result == 0;
  if (has_said_so) return true;
  if (may_summarise) outputs_.text.print(text_of(outcome_alone(run.facts)));
  if (gate_failed) print_gate(*run.facts.gate);
  return true;
}

Report Reporter::whole_report(const RunState& run, Symbolizer& symbolizer) const {
  Report report = build_report(run, symbolizer);
  name_culprits(report, gate_.baseline());
  return report;
}

void Reporter::print_gate(const Gate& gate) {
  const std::string text = text_of(gate_finding(gate, outputs_.options));
  outputs_.text.print(text);
  // Whoever sees the status must also see the reason.
  if (!gate.passed() && outputs_.text.has_log()) outputs_.text.print_to_stderr(text);
}

void Reporter::print_process_summary(const RunState& run) {
  if (!may_deserve_summary(run, outputs_.options)) return;
  symbols_.run([&](Symbolizer& symbolizer) -> Delivery {
    const Report report = build_report(run, symbolizer);
    return
        [this,
         text = is_minor(report, outputs_.options) ? "" : summary_text(report, outputs_.options)] {
          outputs_.text.print(text);
          return 0;
        };
  });
}

void Reporter::start_file(const RunState& run) {
  if (!outputs_.files.are_due(Stage::kUpdate)) return;
  Symbolizer addresses(Detail::kAddresses);
  Report report = build_report(run, addresses);
  report.notes = {"the run has only just started"};
  for (Process& process : report.processes) process.sites.clear();
  outputs_.files.write(outputs_.files.render(report, Stage::kUpdate));
}

bool Reporter::file_is_due() {
  return outputs_.files.are_due(Stage::kRoutine) && refresh_ == nullptr &&
         steady_clock::now() - refresh_started_ >
             std::max<steady_clock::duration>(1s, 50 * refresh_took_);
}

bool Reporter::refresh_file(const RunState& run) {
  if (refresh_ != nullptr) return false;
  start_refresh(run, Stage::kRoutine);
  return true;
}

void Reporter::refresh_before_kill(const RunState& run) { start_refresh(run, Stage::kUpdate); }

void Reporter::start_refresh(const RunState& run, Stage stage) {
  stop_refresh();
  refresh_started_ = steady_clock::now();
  if (!outputs_.files.are_due(stage)) return;
  refresh_ = std::make_unique<BackgroundJob>([&](int /*pipe*/) {
    symbols_.run([&](Symbolizer& symbolizer) -> Delivery {
      return [this, documents = outputs_.files.render(whole_report(run, symbolizer), stage)] {
        return outputs_.files.write(documents) ? 0 : 1;
      };
    });
  });
}

void Reporter::stop_refresh() {
  if (refresh_ == nullptr) return;
  refresh_.reset();
  outputs_.files.discard_drafts();
}

void Reporter::collect_background_work() {
  answers_.remove_if([](BackgroundJob& answer) { return answer.is_done(); });
  if (refresh_ == nullptr || !refresh_->is_done()) return;
  refresh_took_ = steady_clock::now() - refresh_started_;
  refresh_.reset();
}

void Reporter::print_alarm(const PendingAlarm& alarm) {
  // The headline needs no symbols, and the watcher may be the next to go.
  Finding known = alarm_finding(alarm.alarm, outputs_.options);
  outputs_.text.print(text_of({std::exchange(known.headline, {})}));
  const int result = symbols_.run([&](Symbolizer& symbolizer) -> Delivery {
    Finding body = alarm_finding(resolve(alarm, symbolizer), outputs_.options);
    body.headline.clear();
    return [this, text = text_of(body)] {
      outputs_.text.print(text);
      return 0;
    };
  });
  if (result < 0) outputs_.text.print(text_of(known));
}

void Reporter::answer(const Query& query, const RunState& run, const PendingAlarm& status) {
  Options options = outputs_.options;
  if (query.hello.min_bytes != 0) options.min_bytes = query.hello.min_bytes;
  options.top = query.hello.top;
  options.top_is_set = true;
  answers_.emplace_back([&](int /*pipe*/) {
    symbols_.run([&](Symbolizer& symbolizer) -> Delivery {
      const run::Hello::Kind kind = query.hello.kind;
      return [&query, text = kind == run::Hello::kAskHolders
                                 ? text_of(alarm_finding(resolve(status, symbolizer), options))
                             : kind == run::Hello::kAskJson
                                 ? json_text(whole_report(run, symbolizer))
                                 : summary_text(build_report(run, symbolizer), options)] {
        write_all(query.answer.get(), text);
        return 0;
      };
    });
  });
}

}  // namespace memwatch::watcher
