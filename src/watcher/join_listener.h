// Lets processes join the run and notices their ends, on a thread of its own, so that no process
// waits at its start while a report is being written. Where no thread can be had, the watcher's
// loop does this work, in each turn and while it waits.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "kernel/process_handle.h"
#include "run/protocol.h"
#include "snapshot/ledger_file.h"

namespace memwatch::watcher {

// A process has joined or, with `end`, has ended.
struct Change {
  int pid;
  std::shared_ptr<report::LedgerFile> ledger;
  std::optional<report::End> end;
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

// From `memwatch report PID` or `memwatch top PID`.
struct Query {
  run::Hello hello;
  sys::Descriptor answer;
};

// Lives as long as the watcher does. Wakes the watcher's loop for each end and each query.
class JoinListener {
 public:
  JoinListener(run::SharedRun& run, int root_pid, std::shared_ptr<report::LedgerFile> root_ledger);

  void start_thread();

  // The loop's sleep: until the run's wake count is no longer `wakes`, or for `longest`.
  void wait_for_wake(std::uint32_t wakes, std::chrono::nanoseconds longest);

  // Everything that has happened up to now, in order.
  std::vector<Change> take_changes();
  std::vector<Query> take_queries();

  // Whether a process could not join because the watcher had too many files open.
  [[nodiscard]] bool ran_out_of_descriptors() const { return ran_out_of_descriptors_; }

 private:
  struct Member {
    std::shared_ptr<report::LedgerFile> ledger;
    report::ProcessHandle handle;
  };

  [[nodiscard]] bool is_ready(int milliseconds) const;
  void serve();
  void accept_callers();
  void read_hello(const sys::Descriptor& caller);
  void admit(int pid, std::shared_ptr<report::LedgerFile> ledger, sys::Descriptor pidfd);
  void retire(int pid, std::optional<report::End> end);
  void watch(int descriptor, std::int64_t tag);

  run::SharedRun& run_;
  int root_pid_;
  sys::Descriptor poller_;
  bool has_thread_ = false;
  std::atomic<bool> ran_out_of_descriptors_ = false;
  std::mutex mutex_;
  std::map<int, sys::Descriptor> callers_;  // Connected, but yet to say hello.
  std::map<int, Member> members_;
  std::vector<Change> changes_;
  std::vector<Query> queries_;
};

}  // namespace memwatch::watcher
