// This process's place in a run: starting or joining one, and asking its watcher for a report.
#pragma once

#include <array>
#include <atomic>
#include <string_view>

#include "run/shared_run.h"

namespace memwatch::run {

class Membership {
 public:
  using Variable = std::array<char, 112>;

  // Joins the run that the environment names, or starts one. A process with another gate than
  // that run's starts its own, so that the gate is checked. `ledger` may be -1.
  void enter(int ledger, std::string_view library_path, const char* const* environment);

  // For `memwatch run`: starts a run whose root is the caller's child. False if it could not.
  bool supervise(int root_pid, int root_ledger, std::string_view library_path,
                 const char* const* environment);
  // "MEMWATCH_RUN=...", in the process that started the run.
  [[nodiscard]] const char* variable() const { return variable_.data(); }

  void before_fork();
  void after_fork_in_child() {
    if (shared_ != nullptr) shared_->forks_under_way.fetch_sub(1);
  }

  // In a forked child, which has inherited the rest.
  void enter_as_child(int ledger, std::string_view program);

  // Waits, for a bounded time, until the watcher has read this ledger and printed what is due.
  // False when nothing was printed because there is no watcher to do it.
  bool ask_watcher(ledger::Header& header);

  void leave(ledger::Header& header) {
    if (has_watcher()) shared_->remove(header);
  }

  void rejoin(ledger::Header& header) {
    if (has_watcher()) shared_->restore(header);
  }

  void announce_launch(int pid, std::string_view path) {
    if (has_watcher()) shared_->post(Notice::kLaunched, pid, 0, base_name(path));
  }
  void withdraw_launch(int pid);

  // Tells the watcher how a child ended, and waits until it has been reported and its bytes have
  // left the run's. `status` is as wait gives it.
  void report_end(int pid, int status);

  [[nodiscard]] bool is_root() const { return is_root_; }
  [[nodiscard]] bool started_run() const { return variable_[0] != '\0'; }
  [[nodiscard]] bool has_watcher() const { return shared_ != nullptr && joined_; }
  [[nodiscard]] const SharedRun* shared_run() const { return shared_; }
  [[nodiscard]] ledger::RunGauges* run_gauges() const {
    return has_watcher() ? &shared_->gauges : nullptr;
  }

  [[nodiscard]] ledger::Allowance* allowance() const {
    return has_watcher() ? &shared_->allowance : nullptr;
  }

  // Why ask_watcher fails; completes "the watcher ...".
  [[nodiscard]] std::string_view watcher_problem() const;

 private:
  using Name = std::array<char, 16>;

  bool join(std::string_view variable, int ledger);
  void start(int root_pid, int ledger, std::string_view library_path,
             const char* const* environment);
  void write_variable(int root_pid, const char* const* environment);
  bool ask(std::atomic<std::uint32_t>& asked, const std::atomic<std::uint32_t>& answered);
  [[nodiscard]] sys::Descriptor say_hello(int ledger) const;
  [[nodiscard]] sys::Descriptor connect_to_watcher() const;
  void continue_watcher(const sys::Descriptor& connection) const;
  [[nodiscard]] bool is_stuck() const;
  [[nodiscard]] bool watcher_failed_to_start() const;

  SharedRun* shared_ = nullptr;
  Name name_{};
  Secret secret_{};
  Variable variable_{};
  int launched_ = 0;  // launch_watcher's result, in the process that called it.
  bool is_root_ = false;
  bool joined_ = false;
  bool only_joins_ = false;  // An inherited filter kills for some of sys::kWatcherControlCalls.
  std::atomic<bool> has_forked_ = false;
  // After a wait that timed out: the notices' ticket whose answer shows that the watcher is back.
  // It publishes nothing.
  std::atomic<std::uint32_t> stuck_before_ = 0;
};

}  // namespace memwatch::run
