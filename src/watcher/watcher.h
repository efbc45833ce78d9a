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

namespace memwatch::watcher {

class Watcher {
 public:
  Watcher(run::SharedRun& run, int root_pid, std::shared_ptr<report::LedgerFile> root_ledger);

  // Until the run's last process has ended.
  void run();

 private:
  using Clock = std::chrono::steady_clock;

  struct Request {
    std::shared_ptr<report::LedgerFile> ledger;
    std::uint32_t ticket;
    bool about_exit;
  };

  void wait_for_forks();
  void take_turn();
  std::map<int, report::End> read_notices();
  void apply_changes();
  [[nodiscard]] bool is_unannounced_exit(const Change& change) const;
  [[nodiscard]] bool needs_parent(const Change& change) const;
  void follow_ranks(bool was_launcher);
  void settle_ends(std::map<int, report::End> heard);
  std::vector<Request> take_requests();
  void notice_exits(const std::vector<Request>& requests);
  void finish(const Change& change);
  void sample();
  void release_streams();
  void publish();

  report::RunState state();
  report::RunState state_of(const report::WatchedProcess& process);

  run::SharedRun& run_;
  int root_pid_;
  JoinListener listener_;
  ProcessTable processes_;
  Launches launches_;
  Outputs outputs_;
  RunGate gate_;
  SymbolWorker symbols_;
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

}  // namespace memwatch::watcher
