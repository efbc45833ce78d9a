#include "watcher/event_printer.h"

#include <algorithm>

#include "builders/process_builder.h"
#include "formats/text/text.h"
#include "naming/call_site.h"

namespace memwatch::watcher {

using namespace report;

namespace {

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

}  // namespace

std::string overdue_diagnosis(std::span<const WatchedProcess* const> processes,
                              Symbolizer& symbolizer, const Options& options) {
  std::string text;
  std::chrono::steady_clock::time_point latest;
  for (const WatchedProcess* process : processes) {
    if (!process->has_failed()) continue;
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
        text =
            explained
                ? ""
                : text_of(failure_finding(builder.identity(),
                                          builder.failures().diagnosed_failure(*event), options));
      }
      break;
    }
  }
  return text;
}

bool EventPrinter::explain_new_events(WatchedProcess& process) {
  const LedgerView view = process.ledger->view();
  std::vector<EventTotal> events = read_events(view);
  std::erase_if(events, [&](const EventTotal& event) {
    const auto known = process.evidence.find(event.id);
    return event.snapshots_wanted ==
           (known == process.evidence.end() ? 0 : known->second.snapshots_taken);
  });
  if (events.empty()) return false;

  const Snapshot now = process.snapshot(view);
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

void EventPrinter::print_failure(WatchedProcess& process, const EventTotal& event) {
  // Finding that a line has been printed takes as long as printing it.
  constexpr std::uint64_t kMostRepeats = 16;
  if (failures_printed_ >= outputs_.options.max_reports || repeats_found_ >= kMostRepeats) return;
  const int printed = symbols_.run([&](Symbolizer& symbolizer) -> Delivery {
    ProcessBuilder builder(process, symbolizer);
    if (was_printed_for_its_line(process, builder, builder.failures().failure(event)))
      return [] { return 0; };
    return [this, text = text_of(failure_finding(builder.identity(),
                                                 builder.failures().diagnosed_failure(event),
                                                 outputs_.options))] {
      outputs_.text.print(text);
      return 1;
    };
  });
  if (printed >= 0)
    process.evidence[event.id].printed =
        diagnosis_of(event, process.evidence, process.ledger->view()).verdict;
  ++(printed > 0 ? failures_printed_ : repeats_found_);
}

void EventPrinter::print_large_allocation(const WatchedProcess& process, const EventTotal& event) {
  if (large_printed_++ >= outputs_.options.max_large_reports()) return;
  symbols_.run([&](Symbolizer& symbolizer) -> Delivery {
    ProcessBuilder builder(process, symbolizer);
    return [this, text = text_of(large_allocation_finding(builder.identity(),
                                                          builder.failures().event(event)))] {
      outputs_.text.print(text);
      return 0;
    };
  });
}

}  // namespace memwatch::watcher
