#include "cli/watcher.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "base/output_path.h"
#include "cli/intake.h"
#include "cli/reporter.h"
#include "cli/roster.h"

namespace memwatch::cli {
namespace {

using ledger::WatcherState;
using report::End;
using report::WatchedProcess;
using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kLookInterval(500);

// The watcher starts with whatever the program had.
void settle_in() {
  // It must outlive a signal sent to the whole job, to report on it.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  signal(SIGCHLD, SIG_DFL);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_CPU}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
  mallopt(M_ARENA_MAX, 1);
  unsetenv("DEBUGINFOD_URLS");
  // No file that is opened later may pass for a standard stream.
  while (sys::Descriptor nothing{open("/dev/null", O_RDWR)}) {
    if (nothing.get() > STDERR_FILENO) break;
    nothing.release();
  }
}

void hold_for_life(pthread_mutex_t& mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &attributes);
  pthread_mutex_lock(&mutex);
}

class Watcher {
 public:
  Watcher(ledger::RunPage& run, int root_pid, std::shared_ptr<report::LedgerFile> root_ledger)
      : run_(run),
        root_pid_(root_pid),
        intake_(run, root_pid, std::move(root_ledger)),
        roster_(root_pid),
        reporter_(root_pid) {
    utsname names{};
    uname(&names);
    facts_.host = names.nodename;
    facts_.rank = find_rank(environ);
    facts_.started_at = std::chrono::system_clock::now();
    // The paths are absolute by now, and the program may want to unmount its directory.
    static_cast<void>(chdir("/") == 0);
    intake_.start_thread();
  }

  void run() {
    bool first_round = true;
    do {
      const std::uint32_t rung = run_.doorbell.load();
      take_turn(std::exchange(first_round, false));
      if (!roster_.is_empty()) sys::wait_while_equal(run_.doorbell, rung, kLookInterval);
    } while (!roster_.is_empty());
  }

 private:
  struct Question {
    std::shared_ptr<report::LedgerFile> ledger;
    std::uint32_t ticket;
    bool about_exit;
  };

  void take_turn(bool first) {
    catch_up();
    const std::vector<Question> questions = hear_questions();
    // A child may have joined and exited since, and must be known before the root's exit is.
    catch_up();
    notice_exits(questions);

    const bool ends_now = !summarised_ && roster_.root_end().kind != End::kRunning;
    if (std::exchange(report_requested_, false)) reporter_.print_requested_report(state());
    if (ends_now) {
      reporter_.print_summary(state());
      summarised_ = true;
    } else if (std::exchange(file_is_stale_, false) || first || roster_.is_empty()) {
      reporter_.update_file(state());
    }
    // Before the root is let go, so that whatever runs next finds the streams and the file free.
    if (ends_now) reporter_.release_streams();
    if (ends_now && !reporter_.has_log()) run_.watcher_state.store(WatcherState::kSilent);
    if (roster_.is_empty()) reporter_.release_file();
    for (const Question& question : questions) {
      question.ledger->header().answered.store(question.ticket);
      sys::wake_all(question.ledger->header().answered);
    }
  }

  // The root's exit counts once it has asked, so that its question is answered in this turn.
  void notice_exits(const std::vector<Question>& questions) {
    for (const Change& exit : roster_.exits_in_ledgers()) {
      const auto question = std::ranges::find(questions, exit.ledger, &Question::ledger);
      const bool waits = question != questions.end() && question->about_exit;
      if (exit.pid != root_pid_ || waits) roster_.apply(exit);
    }
  }

  void catch_up() {
    for (const Change& change : intake_.take_changes()) roster_.apply(change);
  }

  std::vector<Question> hear_questions() {
    const bool time_to_look = steady_clock::now() - last_look_ >= kLookInterval;
    if (time_to_look) last_look_ = steady_clock::now();
    std::vector<Question> questions;
    for (WatchedProcess* process : roster_.running()) {
      ledger::Header& header = process->ledger->header();
      const std::uint32_t ticket = header.asked.load();
      const bool exited = header.exited.load() != 0;
      const bool asks = ticket != header.answered.load();
      if (asks || time_to_look) sample_rss(*process);
      if (!asks) continue;
      questions.push_back({process->ledger, ticket, exited});
      file_is_stale_ |= reporter_.explain_new_events(*process);
      report_requested_ |= header.report_wanted.exchange(0) != 0;
    }
    return questions;
  }

  void sample_rss(WatchedProcess& process) {
    process.peak_rss_bytes = std::max(process.peak_rss_bytes, report::read_peak_rss(process.pid));
    facts_.peak_rss_bytes = std::max({facts_.peak_rss_bytes, process.peak_rss_bytes,
                                      process.ledger->header().children_peak_rss.get()});
  }

  RunState state() {
    if (!summarised_) facts_.duration = steady_clock::now() - started_;
    facts_.end = roster_.root_end();
    facts_.complete = facts_.end.kind != End::kRunning;
    facts_.peak_rss_is_lower_bound = facts_.complete && facts_.end.kind != End::kExit;
    facts_.other_processes = roster_.folded();
    return {facts_, run_.gauges, roster_.kept()};
  }

  ledger::RunPage& run_;
  int root_pid_;
  Intake intake_;
  Roster roster_;
  Reporter reporter_;
  report::RunFacts facts_;
  steady_clock::time_point started_ = steady_clock::now();
  steady_clock::time_point last_look_;
  bool summarised_ = false;
  bool report_requested_ = false;
  bool file_is_stale_ = false;
};

}  // namespace

int watch_run(int root_pid) {
  settle_in();
  auto root_ledger = report::LedgerFile::adopt(sys::Descriptor(ledger::kRootLedgerDescriptor));
  auto* run = root_ledger == nullptr ? nullptr
                                     : reinterpret_cast<ledger::RunPage*>(sys::map_shared(
                                           ledger::kRunPageDescriptor, ledger::kPageSize));
  if (run == nullptr) throw std::runtime_error("only libmemwatch.so can start the watcher");
  if (run->layout_tag != ledger::layout_tag()) {
    run->watcher_state.store(WatcherState::kGone);
    throw std::runtime_error("this program and libmemwatch.so come from different builds");
  }
  hold_for_life(run->watcher_life);
  run->watcher_state.store(WatcherState::kPrinting);
  // Never destroyed, as the intake's thread runs until the process ends.
  static Watcher& watcher = *new Watcher(*run, root_pid, std::move(root_ledger));
  watcher.run();
  return EXIT_SUCCESS;
}

}  // namespace memwatch::cli
