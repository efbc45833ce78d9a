// The watcher's loop: takes the requests of the run's processes, and has the other parts act on
// them. docs/design.md gives the reasons for the order of a turn's steps.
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

  // A thread that waits for the watcher's answer.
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
  void add_rank_files(bool was_launcher);
  void resolve_ends(std::map<int, report::End> reported);
  std::vector<Request> take_requests();
  void finish_exited(const std::vector<Request>& requests);
  void finish(const Change& change);
  void sample(bool was_asked);
  void share_out_memory(std::uint64_t headroom);
  void release_streams();
  void summarise();
  [[nodiscard]] std::optional<report::End> end_during_exit() const;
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
  PressureMonitor monitor_;
  SymbolWorker symbols_;
  EventPrinter events_;
  Reporter reporter_;
  EarlyWarning early_;
  Alarms alarms_;

  report::RunFacts facts_;
  // Ends whose status or peak RSS the kernel did not give, while the parent's wait may still.
  std::vector<Change> unresolved_ends_;
  std::uint64_t allowed_bytes_ = UINT64_MAX;
  std::uint64_t site_bytes_ = 0;
  // When the root was found waiting in its exit; none once it has been let go.
  std::optional<Clock::time_point> root_waits_since_;
  std::optional<Clock::time_point> summary_due_by_;
  bool root_joined_ = false;
  bool file_started_ = false;      // An earlier run's files have been replaced.
  bool file_is_stale_ = false;     // Something has happened that the files should have at once.
  bool report_requested_ = false;  // By memwatch_print_report.
  bool summarised_ = false;        // The root has ended, though other processes may run on.
  bool is_over_ = false;           // No process is left, and none is about to join.
};

}  // namespace memwatch::watcher
