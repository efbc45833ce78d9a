#include "cli/reporter.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/output_path.h"
#include "cli/isolation.h"
#include "report/process_builder.h"
#include "report/render/event_text.h"
#include "report/render/json.h"
#include "report/render/summary_text.h"
#include "report/report_builder.h"
#include "report/symbols/call_site.h"
#include "report/text.h"

namespace memwatch::cli {
namespace {

using namespace report;

// The watcher has none of the root's descriptors above 2, as in MEMWATCH_JSON=>(jq .).
std::string output_path(std::string_view pattern, int root_pid) {
  if (pattern.empty()) return {};
  TextBuffer<8 * kKiB> expanded;
  expand_output_path(pattern, root_pid, environ, expanded);
  const std::string_view path = expanded.view();
  for (const std::string_view own : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(own)) continue;
    const std::string_view number = path.substr(own.size());
    if (number == "1" || number == "2") return number == "1" ? "/dev/stdout" : "/dev/stderr";
    return fmt::format("/proc/{}/fd/{}", root_pid, number);
  }
  return std::string(path);
}

void point_at_nothing(int descriptor) {
  const sys::Descriptor nothing(open("/dev/null", O_WRONLY));
  if (!nothing || dup2(nothing.get(), descriptor) < 0) close(descriptor);
}

// The same line may fail under many stacks, and prints once.
bool was_printed_for_its_line(const WatchedProcess& process, ProcessBuilder& builder,
                              const Failure& failure) {
  return std::ranges::any_of(builder.failures().events(), [&](const EventTotal& earlier) {
    const auto evidence = process.evidence.find(earlier.id);
    return evidence != process.evidence.end() &&
           evidence->second.printed == failure.diagnosis.verdict && earlier.call == failure.call &&
           earlier.error_code == failure.error_code &&
           call_site_name(builder.failures().event(earlier).frames) ==
               call_site_name(failure.frames);
  });
}

// The run's last unresolved failure, unless the log already explains it.
std::string overdue_diagnosis(const RunState& run, Symbolizer& symbolizer, const Options& options) {
  std::string text;
  std::chrono::steady_clock::time_point latest;
  for (const WatchedProcess* process : run.processes) {
    if (process->evidence.empty()) continue;
    ProcessBuilder builder(*process, symbolizer);
    for (auto event = builder.failures().events().rbegin();
         event != builder.failures().events().rend(); ++event) {
      const auto evidence = process->evidence.find(event->id);
      if (event->error_code == 0 || evidence == process->evidence.end()) continue;
      const Failure failure = builder.failures().failure(*event);
      if (failure.outcome != Outcome::kUnresolved) continue;
      if (evidence->second.taken_at >= latest) {
        latest = evidence->second.taken_at;
        // If this site has recovered before, what was printed was one of those times.
        const bool explained =
            failure.retries == 0 && evidence->second.printed == failure.diagnosis.verdict;
        text = explained ? ""
                         : failure_text(builder.identity(),
                                        builder.failures().diagnosed_failure(*event), options);
      }
      break;
    }
  }
  return text;
}

}  // namespace

Reporter::Reporter(int root_pid)
    : options_(read_options(environ)), text_(output_path(options_.log, root_pid)) {
  TextBuffer<16 * kKiB> complaints;
  read_options(environ, &complaints);
  text_.print_to_stderr(complaints.view());

  const std::string json_path = output_path(options_.json, root_pid);
  if (!json_path.empty() && json_.emplace(json_path, root_pid).was_taken()) {
    text_.print(fmt::format("memwatch: another run is writing {}; this one writes {}\n",
                            printable(json_path), printable(json_->path().string())));
  }
  if (json_path != "/dev/stdout" && output_path(options_.log, root_pid) != "/dev/stdout") {
    point_at_nothing(STDOUT_FILENO);
  }
}

void Reporter::release_streams() {
  point_at_nothing(STDOUT_FILENO);
  point_at_nothing(STDERR_FILENO);
}

bool Reporter::explain_new_events(WatchedProcess& process) {
  const LedgerView view = process.ledger->view();
  std::vector<EventTotal> events = read_events(view);
  std::erase_if(events, [&](const EventTotal& event) {
    const auto known = process.evidence.find(event.id);
    return event.snapshots_wanted ==
           (known == process.evidence.end() ? 0 : known->second.snapshots_taken);
  });
  if (events.empty()) return false;

  const Snapshot now = take_snapshot(view);
  std::vector<const EventTotal*> first_seen;
  for (const EventTotal& event : events) {
    if (!process.evidence.contains(event.id)) first_seen.push_back(&event);
    gather_evidence(process.evidence, process.pid, event, now);
  }
  const std::uint64_t printed_before = failures_printed_;
  for (const EventTotal* event : first_seen) {
    if (event->error_code == 0) {
      print_large_allocation(process, *event);
    } else if (!event->quiet) {
      print_failure(process, *event);
    }
  }
  return failures_printed_ != printed_before;
}

void Reporter::print_failure(WatchedProcess& process, const EventTotal& event) {
  // Finding that a line has been printed takes as long as printing it.
  constexpr std::uint64_t kMostRepeats = 16;
  if (failures_printed_ >= options_.max_reports || repeats_found_ >= kMostRepeats) return;
  const int printed = prepare_and_deliver([&](Symbolizer& symbolizer) -> Delivery {
    ProcessBuilder builder(process, symbolizer);
    if (was_printed_for_its_line(process, builder, builder.failures().failure(event)))
      return [] { return 0; };
    return [this, text = failure_text(builder.identity(),
                                      builder.failures().diagnosed_failure(event), options_)] {
      text_.print(text);
      return 1;
    };
  });
  if (printed >= 0)
    process.evidence[event.id].printed =
        diagnosis_of(event, process.evidence, process.ledger->view()).verdict;
  ++(printed > 0 ? failures_printed_ : repeats_found_);
}

void Reporter::print_large_allocation(const WatchedProcess& process, const EventTotal& event) {
  if (large_printed_++ >= options_.max_large_reports()) return;
  prepare_and_deliver([&](Symbolizer& symbolizer) -> Delivery {
    ProcessBuilder builder(process, symbolizer);
    return
        [this, text = large_allocation_text(builder.identity(), builder.failures().event(event))] {
          text_.print(text);
          return 0;
        };
  });
}

void Reporter::print_requested_report(const RunState& run) { publish(run, Occasion::kRequest); }
void Reporter::print_summary(const RunState& run) { publish(run, Occasion::kSummary); }
void Reporter::update_file(const RunState& run) { publish(run, Occasion::kUpdate); }

void Reporter::publish(const RunState& run, Occasion occasion) {
  const bool is_summary = occasion == Occasion::kSummary;
  const bool writes_json = json_ && (json_->is_replaceable() || is_summary);
  const bool any_evidence =
      std::ranges::any_of(run.processes, [](auto* process) { return !process->evidence.empty(); });
  const bool prints = occasion == Occasion::kRequest ||
                      (is_summary && (options_.summary != Summary::kOff || any_evidence));
  if (!writes_json && !prints) return;

  constexpr int kJsonFailed = 1;
  const int result = prepare_and_deliver([&](Symbolizer& symbolizer) -> Delivery {
    const std::string overdue = is_summary ? overdue_diagnosis(run, symbolizer, options_) : "";
    const Report report = build_report(run.facts, run.gauges, run.processes, symbolizer);
    const bool wanted =
        occasion == Occasion::kRequest ||
        (is_summary && options_.summary != Summary::kOff && deserves_summary(report, options_));
    return [=, this, summary = occasion == Occasion::kUpdate ? "" : summary_text(report, options_),
            json = writes_json ? json_text(report) : ""] {
      text_.print(overdue + (wanted ? summary : ""));
      try {
        if (writes_json) json_->write(json);
        return 0;
      } catch (const std::system_error& error) {
        if (!json_failed_) {
          text_.print_to_stderr(fmt::format(
              "memwatch: cannot write MEMWATCH_JSON file {}: {}; the summary goes to stderr\n",
              printable(json_->path().string()), error.code().message()));
        }
        if (is_summary && (!wanted || text_.has_log())) text_.print_to_stderr(summary);
        return kJsonFailed;
      }
    };
  });
  json_failed_ |= result == kJsonFailed;
  if (result < 0 && prints)
    text_.print("memwatch: the watcher has no memory left to write the summary\n");
}

}  // namespace memwatch::cli
