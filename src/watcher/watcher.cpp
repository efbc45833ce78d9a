#include "watcher/watcher.h"

#include <malloc.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "watcher/allowance.h"

namespace memwatch::watcher {
namespace {

using namespace report;
using namespace std::chrono_literals;
using run::Notice;

// The kernel forgets a status when the parent collects it, so a parent's notice of it is
// waited for this long.
constexpr std::chrono::milliseconds kTimeForParent(200);
constexpr std::chrono::milliseconds kTimeForFork(100);

}  // namespace

Watcher::Watcher(run::SharedRun& run, int root_pid, std::shared_ptr<LedgerFile> root_ledger)
    : run_(run),
      root_pid_(root_pid),
      listener_(run, root_pid, std::move(root_ledger)),
      processes_(root_pid),
      outputs_(root_pid),
      gate_(run, outputs_, root_pid),
      monitor_(outputs_.options),
      symbols_([this] { return monitor_.read_headroom(); }),
      events_(outputs_, symbols_),
      reporter_(outputs_, symbols_, gate_),
      early_(outputs_, symbols_, monitor_),
      alarms_(outputs_.options, processes_, monitor_, reporter_, early_) {
  utsname names{};
  uname(&names);
  facts_.host = names.nodename;
  facts_.sample_bytes = outputs_.options.sample;
  facts_.started_at = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  // The paths are absolute by now, and the program may want to unmount its directory.
  static_cast<void>(chdir("/") == 0);
  share_out_memory(monitor_.read_headroom());
  listener_.start_thread();
  gate_.prepare();
}

void Watcher::run() {
  for (;;) {
    // Read before the turn, so that a wake during it ends the wait at once.
    const std::uint32_t wakes = run_.wake_count.load();
    take_turn();
    if (is_over_) return;
    listener_.wait_for_wake(
        wakes, std::clamp<Clock::duration>(monitor_.next_sample() - Clock::now(), {},
                                           summary_due_by_ && !summarised_ ? 1ms : 1s));
  }
}

// A run with no process may not be over: a daemon's parent ends before its child has joined.
void Watcher::wait_for_forks() {
  const Clock::time_point deadline = Clock::now() + kTimeForFork;
  while (run_.forks_under_way.load() > 0 && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  run_.forks_under_way.store(0);
  static_cast<void>(read_notices());
  apply_changes();
}

// Whatever a process did before it asked is acted on before it is answered. Tickets are
// sequentially consistent: reading one shows all that was written before it was taken, and the
// thread that reads the answer sees the gate's result.
void Watcher::take_turn() {
  const std::uint32_t notices_ticket = run_.notices_asked.load();
  std::map<int, End> reported = read_notices();
  apply_changes();
  const std::vector<Request> requests = take_requests();
  // Children may have come and gone since, and must be known before the root's exit is.
  reported.merge(read_notices());
  apply_changes();
  resolve_ends(std::move(reported));
  if (Clock::now() >= monitor_.next_sample() || !requests.empty()) sample(!requests.empty());
  finish_exited(requests);
  if (processes_.is_empty()) wait_for_forks();
  // A child that is still loading would otherwise find no run, and start one of its own.
  is_over_ = processes_.is_empty() && !launches_.any_on_its_way();
  processes_.classify_ended_processes(allowed_bytes_ / 4);
  publish();
  root_waits_since_.reset();

  for (const Request& request : requests) {
    request.ledger->header().answered.store(request.ticket);
    sys::wake_all(request.ledger->header().answered);
  }
  if (run_.notices_answered.exchange(notices_ticket) != notices_ticket)
    sys::wake_all(run_.notices_answered);
}

// Returns the ends that parents have reported, by process id.
std::map<int, End> Watcher::read_notices() {
  std::map<int, End> reported;
  for (Notice& notice : run_.notices) {
    // Pairs with the release in SharedRun::post, so the fields are this notice's.
    switch (notice.kind.load(std::memory_order_acquire)) {
      case Notice::kLaunched:
        launches_.launched(notice.pid, std::string(field_text(notice.program)));
        break;
      case Notice::kWithdrawn: launches_.accounted_for(notice.pid); break;
      case Notice::kEnded: reported[notice.pid] = End::from_status(notice.status); break;
      default: continue;
    }
    // Release, so that the next writer cannot change the fields before they have been read.
    notice.kind.store(Notice::kFree, std::memory_order_release);
  }
  return reported;
}

void Watcher::apply_changes() {
  for (const Change& change : listener_.take_changes()) {
    const ledger::Header& header = change.ledger->header();
    if (!change.end) {
      // A join accounts for a launch, unless it is the root's first or a fork's: no launch was
      // announced for those.
      if (std::exchange(root_joined_, true) && header.forked == 0)
        launches_.accounted_for(header.pid);
      const bool was_launcher = processes_.ranks().is_launcher();
      processes_.join(change);
      if (processes_.ranks().is_launcher()) add_rank_files(was_launcher);
      outputs_.check_files_of(header);
    } else if (needs_parent(change)) {
      unresolved_ends_.push_back(change);
    } else {
      finish(change);
    }
  }
}

// Whether the root exited without the hooks, being static or making the system call itself, and so
// did not wait to be measured.
bool Watcher::is_unannounced_exit(const Change& change) const {
  return change.pid == root_pid_ && change.end && change.end->kind == End::kExit &&
         change.ledger->header().exited.load() == 0;
}

// Whether the end lacks a status or a peak RSS that the parent's wait will supply.
bool Watcher::needs_parent(const Change& change) const {
  if (change.pid == root_pid_ && run_.supervised == 0) return false;
  return (change.end && change.end->kind == End::kUnknown) ||
         (is_unannounced_exit(change) && processes_.first_header().children_peak_rss.get() == 0);
}

void Watcher::add_rank_files(bool was_launcher) {
  if (!was_launcher) {
    reporter_.stop_refresh();
    outputs_.files.become_launcher();
  }
  for (const WatchedProcess* process : processes_.kept())
    file_is_stale_ |= process->rank && outputs_.files.add_rank(*process->rank);
}

void Watcher::resolve_ends(std::map<int, End> reported) {
  std::erase_if(unresolved_ends_, [&](Change& change) {
    const auto status = reported.extract(change.ledger->header().pid);
    if (status) change.end = status.mapped();
    const bool may_wait =
        processes_.root_end().kind == End::kRunning && Clock::now() - change.time < kTimeForParent;
    if (!status && may_wait) return false;
    finish(change);
    return true;
  });
  // A program that could not be watched can still be killed, and that is worth telling.
  for (const auto& [pid, end] : reported) {
    const auto program = launches_.unwatched_program(pid);
    if (program && end.is_alarming() && !processes_.has_had(pid))
      alarms_.report_kill(nullptr, pid, *program, end);
  }
}

std::vector<Watcher::Request> Watcher::take_requests() {
  std::vector<Request> requests;
  for (WatchedProcess* process : processes_.running()) {
    ledger::Header& header = process->ledger->header();
    const std::uint32_t ticket = header.asked.load();
    if (ticket == header.answered.load()) continue;
    const bool exited = header.exited.load() != 0;
    requests.push_back({process->ledger, ticket, exited});
    file_is_stale_ |= events_.explain_new_events(*process);
    const bool wants_report = header.report_wanted.exchange(0) != 0;
    report_requested_ |= wants_report;
    if (exited || wants_report) monitor_.measure(*process, false);
    facts_.peak_rss_bytes = std::max(facts_.peak_rss_bytes, header.children_peak_rss.get());
  }
  return requests;
}

// An exiting root waits for the summary while it is still alive, so its end is taken from its
// ledger. So are those of others that have exited.
void Watcher::finish_exited(const std::vector<Request>& requests) {
  bool root_waits = false;
  for (const Request& request : requests) root_waits |= request.about_exit;
  if (!root_waits) return;
  if (!has_ended(root_pid_) && processes_.ended_root() == nullptr) root_waits_since_ = Clock::now();
  for (const Change& exit : processes_.exits_in_ledgers()) finish(exit);
  resolve_ends({});
}

void Watcher::finish(const Change& change) {
  WatchedProcess* process = processes_.find_running(change.ledger.get());
  if (process == nullptr || !change.end) return;
  End end = *change.end;
  facts_.peak_rss_bytes = std::max(facts_.peak_rss_bytes, process->peak_rss_bytes);
  if (is_unannounced_exit(change)) {
    // `memwatch run` leaves the kernel's figure in the ledger that it made.
    const std::uint64_t peak = processes_.first_header().children_peak_rss.get();
    facts_.peak_rss_bytes = std::max(facts_.peak_rss_bytes, peak);
    facts_.peak_rss_is_lower_bound = peak == 0;
  }
  if (end.is_alarming() || end.kind == End::kUnknown)
    end = alarms_.report_kill(process, change.ledger->header().pid, process->name(), end,
                              change.time);
  file_is_stale_ |= end.is_alarming();
  processes_.finish(*process, end);
  gate_.note_end(*process);
  if (outputs_.options.summary == Summary::kEach && !is_fork_before_exec(*process))
    reporter_.print_process_summary(state_of(*process));
}

void Watcher::sample(bool was_asked) {
  const PressureMonitor::Crossings crossings = monitor_.sample(processes_.running(), was_asked);
  share_out_memory(monitor_.headroom());
  reporter_.collect_background_work();
  alarms_.warn(crossings, [&] { return state(); });
  launches_.sweep();
  std::vector<int> pids;
  for (const WatchedProcess* process : processes_.running()) pids.push_back(process->pid);
  if (!pids.empty() && Outputs::is_last_writer_of_stderr(processes_.first_header(), pids)) {
    reporter_.stop_refresh();
    release_streams();
  }
}

void Watcher::share_out_memory(std::uint64_t headroom) {
  // Snapshots come and go, and malloc would keep their memory.
  if (headroom < kGiB) malloc_trim(0);
  const OwnMemory own = own_memory(processes_.kept());
  allowed_bytes_ = allowed_bytes(own, headroom, monitor_.resident_bytes());
  site_bytes_ = own.site_bytes;
  grant(run_.allowance, allowed_bytes_, own);
  alarms_.note_own_memory(own.total_bytes);
}

void Watcher::release_streams() {
  Outputs::release_streams();
  if (!outputs_.text.has_log()) run_.watcher_state.store(run::WatcherState::kSilent);
}

// How the root really ended, if it called exit and was then killed before it could go.
std::optional<End> Watcher::end_during_exit() const {
  if (processes_.root_end().kind != End::kExit || !has_ended(root_pid_)) return std::nullopt;
  const End end = ProcessHandle(root_pid_).end();
  // A root that can wait does so for 20 s, so nothing but a signal ends it this soon.
  const bool left_unanswered = root_waits_since_ && Clock::now() - *root_waits_since_ < 10s &&
                               processes_.ended_root()->ledger->header().sandboxed == 0;
  if (end.kind == End::kSignal || (end.kind == End::kUnknown && left_unanswered)) return end;
  return std::nullopt;
}

void Watcher::summarise() {
  if (!summary_due_by_) {
    facts_.gate = gate_.decide(state());
    summary_due_by_ = Clock::now() + 5s;
  }
  // With little room, the root is let go first, and the summary gets the memory that it held. A
  // container may end with its root, so without `memwatch run` that is only the second try.
  const bool is_cramped = monitor_.headroom() < 16 * kMiB + 2 * site_bytes_ &&
                          monitor_.resident_bytes() > monitor_.headroom();
  const bool may_defer = !has_ended(root_pid_) && Clock::now() < *summary_due_by_;
  if (may_defer && (run_.supervised != 0 ? is_cramped : reporter_.lacked_memory())) {
    is_over_ = false;
    return;
  }
  if (end_during_exit() ||
      !reporter_.print_summary(state(), [&] { return end_during_exit().has_value(); })) {
    WatchedProcess& root = *processes_.ended_root();
    root.end = alarms_.report_kill(&root, root.ledger->header().pid, root.name(),
                                   end_during_exit().value_or(End{End::kUnknown}));
    facts_.gate = gate_.decide(state());
    reporter_.print_summary(state());
  }
  if (may_defer && run_.supervised == 0 && reporter_.lacked_memory()) {
    is_over_ = false;
    return;
  }
  summarised_ = true;
  // Before the root is let go, so that whatever runs next finds the streams and the file free.
  if (is_over_) outputs_.files.close();
  release_streams();
}

void Watcher::publish() {
  if (std::exchange(report_requested_, false)) reporter_.print_requested_report(state());
  if (!summarised_ && processes_.root_end().kind != End::kRunning) {
    summarise();
  } else if (is_over_) {
    reporter_.write_file(state());
  } else if (!std::exchange(file_started_, true)) {
    reporter_.start_file(state());
  } else if (file_is_stale_ || reporter_.file_is_due()) {
    file_is_stale_ = !reporter_.refresh_file(state());
  }
  file_started_ = true;
  for (const Query& query : listener_.take_queries()) {
    const PendingAlarm status = alarms_.gather_running(Alarm::kStatus, monitor_.tightest());
    reporter_.answer(query, state(), status);
  }
}

RunState Watcher::state() {
  if (!summarised_) facts_.duration = std::chrono::duration<double>(monitor_.seconds());
  for (const WatchedProcess* process : processes_.running())
    facts_.peak_rss_bytes = std::max(facts_.peak_rss_bytes, process->peak_rss_bytes);
  if (facts_.sample_bytes == 0 && run_.allowance.any_handed_back.get() != 0)
    facts_.sample_bytes = ledger::Allowance::kSampleBytes;
  facts_.command = processes_.command();
  facts_.rank = processes_.ranks().rank();
  facts_.rank_count = processes_.ranks().count();
  facts_.end = processes_.root_end();
  facts_.complete = facts_.end.kind != End::kRunning;
  facts_.peak_rss_is_lower_bound |= facts_.complete && facts_.end.kind != End::kExit;
  facts_.other_processes = processes_.totals_only();
  facts_.unwatched_programs = launches_.unwatched();
  facts_.oom_kills = alarms_.oom_kills();
  facts_.other_kills = alarms_.other_kills();
  facts_.limit = monitor_.fullest();
  facts_.timeline = monitor_.timeline().points();
  return {facts_, run_.gauges, processes_.kept(), alarms_.raised(),
          listener_.ran_out_of_descriptors()};
}

RunState Watcher::state_of(const WatchedProcess& process) {
  RunFacts facts;
  facts.command = read_command(process.ledger->view());
  facts.sample_bytes = facts_.sample_bytes;
  facts.end = process.end;
  facts.duration = Clock::now() - process.started;
  facts.peak_rss_bytes = process.peak_rss_bytes;
  // Only the root waits to be measured before it goes.
  facts.peak_rss_is_lower_bound = process.pid != root_pid_ || process.end.kind != End::kExit;
  return {facts, run_.gauges, {&process}, {}};
}

}  // namespace memwatch::watcher
