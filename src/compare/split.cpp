#include "compare/split.h"

#include <algorithm>

namespace memwatch::report {
namespace {

bool has_pid(const RankProcesses& processes, int pid) {
  return std::ranges::any_of(processes, [&](const Process* each) { return each->pid == pid; });
}

bool concerns(const Alarm& alarm, const RankProcesses& processes) {
  const int pid = alarm.kind == Alarm::kKill ? alarm.pid : alarm.limit ? alarm.limit->pid : 0;
  return pid == 0 || has_pid(processes, pid);
}

}  // namespace

std::map<std::uint64_t, RankProcesses> launched_ranks(const Report& report) {
  std::map<std::uint64_t, RankProcesses> ranks;
  for (const Process& process : report.processes) {
    if (process.rank && !report.rank) ranks[*process.rank].push_back(&process);
  }
  return ranks;
}

End end_of(const RankProcesses& processes) {
  End end{End::kExec};
  for (const Process* process : processes) {
    if (process->end.kind == End::kExec) continue;
    // After an exec, a process is its own parent.
    const Process* first = *std::ranges::find(processes, process->pid, &Process::pid);
    const bool was_launched = first == processes[0] || !has_pid(processes, first->parent_pid);
    if (was_launched && (end.is_success() || !process->end.is_success())) end = process->end;
  }
  return end;
}

Report report_of_rank(const Report& launcher, std::uint64_t rank, const RankProcesses& processes) {
  Report report;
  report.started_at = launcher.started_at;
  report.duration = launcher.duration;
  report.host = launcher.host;
  report.command = launcher.command;
  report.sample_bytes = launcher.sample_bytes;
  report.saw_heap = launcher.saw_heap;
  report.notes = launcher.notes;
  report.rank = rank;
  report.rank_count = launcher.rank_count;
  report.end = end_of(processes);
  report.complete = report.end.kind != End::kRunning;
  // Only a run's root waits to be measured before it goes.
  report.peak_rss_is_lower_bound = true;
  report.memory[Space::kHeap] = {};
  for (const Process* process : processes) {
    report.processes.push_back(*process);
    accumulate(report.memory, process->memory);
    report.peak_rss_bytes = std::max(report.peak_rss_bytes, process->peak_rss_bytes);
    if (process->end.kind != End::kExec) ++report.process_count;
    if (process->end.is_alarming())
      ++(process->end.kind == End::kOomKill ? report.oom_kills : report.other_kills);
  }
  if (launcher.limit && (launcher.limit->pid == 0 || has_pid(processes, launcher.limit->pid)))
    report.limit = launcher.limit;
  std::ranges::copy_if(launcher.alarms, std::back_inserter(report.alarms),
                       [&](const Alarm& alarm) { return concerns(alarm, processes); });
  if (report.process_count > 1)
    report.notes.emplace_back("this rank's peaks are those of its heaviest process");
  if (std::ranges::any_of(launcher.other_processes, &ProcessGroup::count))
    report.notes.emplace_back(
        "light processes that have ended count only in the launcher's totals");
  return report;
}

bool has_more_than_ranks(const Report& launcher) {
  // torchrun holds about as much as a rank that has only imported PyTorch.
  constexpr std::uint64_t kMargin = 256 * kMiB;
  std::optional<std::uint64_t> inside;
  std::uint64_t outside = 0;
  for (const Process& process : launcher.processes) {
    const std::uint64_t peak = highest_peak(process.memory);
    if (process.rank) {
      inside = std::max(inside.value_or(0), peak);
      continue;
    }
    outside = std::max(outside, peak);
    const auto is_unresolved = [](const Failure& failure) {
      return failure.outcome == Outcome::kUnresolved && failure.diagnosis.out_of_memory;
    };
    if (process.end.kind == End::kOomKill || std::ranges::any_of(process.failures, is_unresolved))
      return true;
  }
  // Until it has ended, its ranks may be yet to come.
  if (!inside) return launcher.complete;
  return outside > *inside + kMargin || (launcher.gate && !launcher.gate->passed());
}

}  // namespace memwatch::report
