// The watcher's loop: hears the run's processes, and has the other parts act on what they say.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <vector>

#include "watcher/alarms.h"
#include "watcher/event_printer.h"
#include "watcher/join_listener.h"
#include "watcher/launches.h"
#include "watcher/pressure_monitor.h"
#include "watcher/process_table.h"
#include "watcher/reporter.h"
#include "watcher/run_gate.h"

namespace memwatch::cli {

class Watcher {
 public:
  Watcher(ledger::RunPage& run, int root_pid, std::shared_ptr<report::LedgerFile> root_ledger);

  // Until the run's last process has ended.
  void run();

 private:
  using Clock = std::chrono::steady_clock;

  struct Question {
    std::shared_ptr<report::LedgerFile> ledger;
    std::uint32_t ticket;
    bool about_exit;
  };

  void wait_for_forks();
  void take_turn();
  std::map<int, report::End> read_notices();
  void catch_up();
  [[nodiscard]] bool is_unannounced_exit(const Change& change) const;
  [[nodiscard]] bool needs_parent(const Change& change) const;
  void follow_ranks(bool was_launcher);
  void settle_ends(std::map<int, report::End> heard);
  std::vector<Question> hear_questions();
  void notice_exits(const std::vector<Question>& questions);
  void finish(const Change& change);
  void look();
  void release_streams();
  void publish();

  report::RunState state();
  report::RunState state_of(const report::WatchedProcess& process);

  ledger::RunPage& run_;
  int root_pid_;
  Intake intake_;
  Roster roster_;
  Launches launches_;
  Outputs outputs_;
  Gatekeeper gatekeeper_;
  Isolation isolation_;
  EventPrinter events_;
  Reporter reporter_;
  PressureMonitor monitor_;
  Alarms alarms_;

  report::RunFacts facts_;
  // Ends whose status or peak RSS the kernel did not give, while the parent's wait may still.
  std::vector<Change> unsure_ends_;
  bool root_joined_ = false;
  bool file_started_ = false;
  bool file_is_stale_ = false;
  bool report_requested_ = false;
  bool summarised_ = false;
  bool is_over_ = false;
};

}  // namespace memwatch::cli
