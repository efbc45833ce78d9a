// This process's place in a run: starting or joining one, and asking its watcher for a report.
#pragma once

#include <array>
#include <atomic>
#include <string_view>

#include "ledger/run_page.h"

namespace memwatch::run {

class Membership {
 public:
  // Joins the run that the environment names, or starts one. `ledger` may be -1.
  void enter(int ledger, std::string_view library_path, const char* const* environment);

  // In a forked child, which has inherited the rest.
  void enter_as_child(int ledger);

  // Adds MEMWATCH_RUN to the environment, if this process started the run.
  void export_variable();

  // Waits, for a bounded time, until the watcher has read this ledger and printed what is due.
  // False when nothing was printed because there is no watcher to do it.
  bool ask_watcher(ledger::Header& header);

  void leave(ledger::Header& header) {
    if (has_watcher()) page_->remove(header);
  }

  [[nodiscard]] bool is_root() const { return is_root_; }
  [[nodiscard]] bool started_run() const { return variable_[0] != '\0'; }
  [[nodiscard]] bool has_watcher() const { return page_ != nullptr && joined_; }
  [[nodiscard]] ledger::Gauges* run_gauges() const {
    return has_watcher() ? &page_->gauges : nullptr;
  }

  // Why ask_watcher fails; completes "the watcher ...".
  [[nodiscard]] std::string_view trouble() const;

 private:
  using Name = std::array<char, 16>;

  bool join(std::string_view variable, int ledger);
  void start(int ledger, std::string_view library_path, const char* const* environment);
  [[nodiscard]] sys::Descriptor say_hello(int ledger) const;
  [[nodiscard]] bool watcher_failed_to_start() const;

  ledger::RunPage* page_ = nullptr;
  Name name_{};
  ledger::Secret secret_{};
  std::array<char, 64> variable_{};
  int launched_ = 0;  // launch_watcher's result, in the process that called it.
  bool is_root_ = false;
  bool joined_ = false;
  std::atomic<bool> timed_out_ = false;
};

}  // namespace memwatch::run
