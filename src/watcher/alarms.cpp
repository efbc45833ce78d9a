#include "watcher/alarms.h"

#include <algorithm>
#include <csignal>
#include <utility>

namespace memwatch::watcher {
namespace {

using namespace report;

constexpr std::size_t kMostAlarms = 32;
// Workers share their code, so the frames of a few serve for all.
constexpr std::size_t kProcessesPrepared = 4;

OomCounters::Death death_of(const WatchedProcess& victim) {
  // The ledger also knows of growth since the last sample.
  std::uint64_t allocated = 0;
  for (const Space space : {Space::kHeap, Space::kMapped}) {
    const ledger::Gauge& gauge = victim.ledger->header().gauges[index_of(space)];
    allocated += Figures::at_least_zero(std::max(gauge.peak.get(), gauge.live()));
  }
  return {victim.pid, victim.cgroups, victim.started, std::max(victim.peak_rss_bytes, allocated)};
}

}  // namespace

End Alarms::report_kill(WatchedProcess* victim, int pid, const std::string& name, End end,
                        PressureMonitor::Clock::time_point ended) {
  const bool may_be_oom = end.kind == End::kUnknown || end.number == SIGKILL;
  KillEvidence evidence;
  if (may_be_oom) {
    reporter_.collect_background_work();
    early_.collect();
    OomCounters::Death death = victim == nullptr ? OomCounters::Death{pid} : death_of(*victim);
    death.ended = ended;
    evidence = monitor_.oom_counters().attribute_kill(death, take_helper_kills());
  }
  Alarm alarm = explain_kill(end, evidence, monitor_.shared_memory());
  end = alarm.end;
  if (!end.is_alarming()) return end;
  const bool by_oom = end.kind == End::kOomKill;
  if (!by_oom && end.number == SIGKILL && victim != nullptr && is_short_lived_fork(*victim))
    return end;
  // OOM kills and other kills are counted apart, so that a test suite's crashes cannot crowd out
  // the kill that matters.
  const std::uint64_t ordinal = ++(by_oom ? oom_kills_ : other_kills_);
  const bool is_root = victim != nullptr && victim->pid == processes_.root_pid();
  // A crash needs no report of its own if it is the root's, which the summary follows at once, or
  // if a failure's diagnosis came before it.
  const bool is_explained = end.number != SIGKILL && end.number != SIGBUS && victim != nullptr &&
                            (is_root || victim->has_failed());
  const bool is_due = ordinal <= options_.max_reports || (by_oom && ordinal == 1) || is_root;
  if (is_explained || !is_due || (alarms_.size() >= kMostAlarms && !by_oom)) return end;

  alarm.pid = pid;
  alarm.name = name;
  if (by_oom) alarm.memwatch_bytes = own_bytes_;
  if (victim == nullptr || !victim->unwatched_program().empty())
    alarm.cause.emplace_back("this program was not watched, so its call sites are unknown");
  if (victim != nullptr && victim->rank)
    alarm.cause.push_back("this process was in rank " + std::to_string(*victim->rank));
  std::vector<const WatchedProcess*> involved;
  if (victim != nullptr) involved.push_back(victim);
  for (WatchedProcess* process : processes_.running()) {
    if (process == victim || !by_oom) continue;
    monitor_.measure(*process, true);
    involved.push_back(process);
  }
  if (alarms_.size() >= kMostAlarms) alarms_.erase(alarms_.begin());
  reporter_.print_alarm(alarms_.emplace_back(gather(std::move(alarm), involved)));
  return end;
}

void Alarms::warn(const PressureMonitor::Crossings& crossings,
                  const std::function<RunState()>& state) {
  // A process that has failed gets no warning of its own limit, since its diagnosis says more.
  const auto has_failed = [&](const WatchedProcess* process) {
    return process->pid == crossings.passed->pid && process->has_failed();
  };
  if (crossings.passed && std::ranges::none_of(processes_.running(), has_failed)) {
    const Limit& limit = *crossings.passed;
    early_.print_headline(limit);
    // A refresh would compete for the time and memory that are left.
    reporter_.stop_refresh();
    const bool has_time = !limit.ends_in_a_kill() || early_.has_time();
    early_.print_holders(alarms_.emplace_back(gather_running(Alarm::kWarning, limit, has_time)),
                         limit);
    nearing_.reset();
    reporter_.refresh_before_kill(state());
    return;
  }
  if (crossings.nearing) nearing_ = crossings.nearing;
  if (early_.collect()) reporter_.refresh_file(state());
  if (!nearing_ || early_.is_preparing()) return;
  const std::vector running = processes_.running();
  std::vector<const WatchedProcess*> heaviest(std::min(running.size(), kProcessesPrepared));
  std::ranges::partial_sort_copy(running, heaviest, std::greater(), &WatchedProcess::share_bytes,
                                 &WatchedProcess::share_bytes);
  Alarm warning;
  warning.limit = std::exchange(nearing_, {});
  early_.prepare(gather(std::move(warning), heaviest));
}

PendingAlarm Alarms::gather(Alarm alarm, std::vector<const WatchedProcess*> processes) {
  alarm.seconds = monitor_.seconds();
  return gather_holdings(std::move(alarm), processes);
}

PendingAlarm Alarms::gather_running(Alarm::Kind kind, const std::optional<Limit>& limit,
                                    bool measures) {
  const std::vector running = processes_.running();
  for (WatchedProcess* process : running) {
    if (measures) {
      monitor_.measure(*process, running.size() > 1);
    } else {
      monitor_.read_size(*process);
    }
  }
  Alarm alarm;
  alarm.kind = kind;
  alarm.limit = limit;
  return gather(std::move(alarm), {running.begin(), running.end()});
}

}  // namespace memwatch::watcher
