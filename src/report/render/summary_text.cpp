#include "report/render/summary_text.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "report/render/site_table_text.h"
#include "report/render/text_layout.h"
#include "report/render/usage_text.h"
#include "report/symbols/call_site.h"
#include "report/text.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kFailuresListed = 5;
constexpr std::size_t kProcessesListed = 3;

std::string signal_name(int number) {
  constexpr auto kNames = std::to_array<std::pair<int, std::string_view>>({{SIGHUP, "SIGHUP"},
                                                                           {SIGINT, "SIGINT"},
                                                                           {SIGQUIT, "SIGQUIT"},
                                                                           {SIGILL, "SIGILL"},
                                                                           {SIGTRAP, "SIGTRAP"},
                                                                           {SIGABRT, "SIGABRT"},
                                                                           {SIGBUS, "SIGBUS"},
                                                                           {SIGFPE, "SIGFPE"},
                                                                           {SIGKILL, "SIGKILL"},
                                                                           {SIGSEGV, "SIGSEGV"},
                                                                           {SIGPIPE, "SIGPIPE"},
                                                                           {SIGALRM, "SIGALRM"},
                                                                           {SIGTERM, "SIGTERM"},
                                                                           {SIGXCPU, "SIGXCPU"},
                                                                           {SIGXFSZ, "SIGXFSZ"},
                                                                           {SIGSYS, "SIGSYS"}});
  const auto* known = std::ranges::find(kNames, number, &std::pair<int, std::string_view>::first);
  return known != kNames.end() ? std::string(known->second) : fmt::format("signal {}", number);
}

std::string end_text(End end) {
  switch (end.kind) {
    case End::kRunning: return "running";
    case End::kExit: return fmt::format("exit {}", end.number);
    case End::kSignal: return "killed by " + signal_name(end.number);
    case End::kExec: return "replaced by exec";
    case End::kUnknown: break;
  }
  return "no exit seen";
}

std::string duration_text(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 600) return fmt::format("{:.1f} s", seconds);
  return seconds < 36'000 ? fmt::format("{:.0f} min", seconds / 60)
                          : fmt::format("{:.1f} h", seconds / 3600);
}

std::string headline(const Report& report) {
  std::string facts =
      fmt::format("{} after {}", end_text(report.end), duration_text(report.duration.count()));
  if (report.process_count > 1) facts += ", " + counted(report.process_count, "process", "es");
  if (report.peak_rss_bytes != 0) {
    facts += fmt::format(", peak RSS {}{}", size_text(report.peak_rss_bytes),
                         report.peak_rss_is_lower_bound ? "+" : "");
  }
  std::string command =
      report.command.empty() ? report.processes[0].name : std::string(base_name(report.command[0]));
  for (std::size_t index = 1; index < report.command.size(); ++index)
    command += ' ' + report.command[index];
  const auto line = [&](std::string_view shown) {
    return fmt::format("memwatch: summary of \"{}\": {}", shown, facts);
  };
  const std::size_t room = kLineWidth - std::min(line("").size(), kLineWidth - 8);
  return line(shortened(printable(command), room)) + '\n';
}

std::string_view kind_of(const Diagnosis& diagnosis) {
  if (diagnosis.out_of_memory) return "out of memory";
  if (diagnosis.verdict == Verdict::kSizeBug) return "with a wrong size";
  return diagnosis.verdict == Verdict::kNotMemory ? "not about memory" : "unexplained";
}

std::string event_row(const Event& event, std::uint64_t count, std::string_view remark) {
  const std::string what = fmt::format(
      "{:{}}{}{} of {}{} at", "", kSummaryIndent, count == 1 ? "" : count_text(count) + " x ",
      printable(event.call), size_text(event.request.bytes()), remark);
  return fmt::format("{} {}\n", what,
                     shortened(call_site_name(event.frames),
                               kLineWidth - std::min(what.size() + 1, kLineWidth - 8)));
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
    if (group.failures != 0) kinds["in earlier processes"] += group.failures;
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

std::string large_allocation_lines(const Report& report, const Options& options) {
  std::uint64_t count = 0;
  const Event* largest = nullptr;
  for (const Process& process : report.processes) {
    for (const Event& event : process.large_allocations) {
      count += event.count;
      if (largest == nullptr || event.request.bytes() > largest->request.bytes()) largest = &event;
    }
  }
  if (largest == nullptr) return {};
  return summary_line("flagged",
                      fmt::format("{} of {} or more, such as", counted(count, "allocation"),
                                  size_text(options.large))) +
         event_row(*largest, 1, "");
}

std::uint64_t highest_peak(const std::map<Space, SpaceUsage>& memory) {
  std::uint64_t highest = 0;
  for (const auto& [space, usage] : memory) highest = std::max(highest, usage.all.peak_bytes);
  return highest;
}

std::string process_lines(const Report& report) {
  if (report.process_count < 2) return {};
  std::vector<const Process*> heaviest;
  for (const Process& process : report.processes) heaviest.push_back(&process);
  std::ranges::stable_sort(heaviest, std::greater(),
                           [](const Process* process) { return highest_peak(process->memory); });
  heaviest.resize(std::min(heaviest.size(), kProcessesListed));
  std::string out;
  for (const Process* process : heaviest) {
    out +=
        summary_line(out.empty() ? "heaviest" : "",
                     fmt::format("{}[{}]: peak {}, {}", printable(process->name), process->pid,
                                 size_text(highest_peak(process->memory)), end_text(process->end)));
  }
  const auto running = std::ranges::count(report.processes, End::kRunning,
                                          [](const Process& process) { return process.end.kind; });
  if (running != 0 && report.end.kind != End::kRunning)
    out += summary_line("running", counted(running, "process", "es") + " still running");
  return out;
}

}  // namespace

std::string summary_text(const Report& report, const Options& options) {
  std::string out = headline(report) + usage_lines(report) + failure_lines(report) +
                    large_allocation_lines(report, options) + process_lines(report);
  for (const Space space : spaces_with_site_tables(report)) {
    out += site_table_text(report, space, options.top, options.min_bytes);
  }
  for (const std::string& note : report.notes) out += labelled("note", note);
  return out;
}

bool deserves_summary(const Report& report, const Options& options) {
  const bool clean = report.end.kind == End::kExit && report.end.number == 0 &&
                     std::ranges::all_of(report.processes, [](const Process& process) {
                       return process.failures.empty();
                     });
  return !clean || highest_peak(report.memory) >= options.min_peak;
}

}  // namespace memwatch::report
