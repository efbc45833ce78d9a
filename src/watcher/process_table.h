// The processes of a run. Light ones that have ended are reduced to totals, to bound memory.
#pragma once

#include <unistd.h>

#include <list>
#include <map>
#include <vector>

#include "builders/watched_process.h"
#include "model/report.h"
#include "watcher/join_listener.h"
#include "watcher/run_ranks.h"

namespace memwatch::watcher {

// Between fork and exec, a child is not yet a program worth listing.
bool is_fork_before_exec(const report::WatchedProcess& process);

// A fork that was killed as soon as it was made, as debuggers do to test the kernel.
bool is_short_lived_fork(const report::WatchedProcess& process);

class ProcessTable {
 public:
  explicit ProcessTable(int root_pid) : root_pid_(root_pid) {}

  void join(const Change& change);
  // Null if it has ended already.
  [[nodiscard]] report::WatchedProcess* find_running(const report::LedgerFile* ledger);
  // The process stays valid until classify_ended_processes.
  void finish(report::WatchedProcess& process, report::End end);
  // Keeps no more than `most_bytes` of the ledgers of those that neither failed nor are a rank's.
  void classify_ended_processes(std::uint64_t most_bytes);

  // Whether a process with this id, as it sees it, is running or has just ended.
  [[nodiscard]] bool has_had(int pid) const;

  [[nodiscard]] const ledger::Header& first_header() const { return first_ledger_->header(); }
  // The root's first.
  [[nodiscard]] std::vector<std::string> command() const;

  // The running processes whose ledgers say that they have exited.
  [[nodiscard]] std::vector<Change> exits_in_ledgers() const;

  [[nodiscard]] std::vector<report::WatchedProcess*> running();
  // In order of their start.
  [[nodiscard]] std::vector<const report::WatchedProcess*> kept() const;
  [[nodiscard]] std::vector<report::ProcessGroup> totals_only() const;

  [[nodiscard]] const RunRanks& ranks() const { return ranks_; }
  [[nodiscard]] int root_pid() const { return root_pid_; }
  [[nodiscard]] report::End root_end() const {
    return root_ == nullptr ? report::End() : root_->end;
  }
  // Its last program, once that has ended.
  [[nodiscard]] report::WatchedProcess* ended_root() const { return root_; }
  [[nodiscard]] bool is_empty() const { return running_.empty(); }

 private:
  struct Entry {
    report::WatchedProcess process;
    // Once it has ended.
    report::Memory memory;
    std::uint64_t peak_bytes = 0;
    std::uint64_t failures = 0;
  };
  using Place = std::list<Entry>::iterator;

  void reduce_to_totals(Place place);
  void classify_ended(Place place);
  // Returns the process that has no place among its rank's, if any.
  std::optional<Place> keep_for_rank(Place place);
  void reduce_surplus();

  int root_pid_;
  std::size_t most_kept_pages_ = 0;
  report::WatchedProcess* root_ = nullptr;
  RunRanks ranks_{read_rank(environ)};
  std::shared_ptr<report::LedgerFile> first_ledger_;
  std::list<Entry> entries_;
  std::vector<Place> just_ended_;
  std::map<const report::LedgerFile*, Place> running_;
  std::vector<Place> light_;                              // Ended with no failure.
  std::vector<Place> failed_;                             // Ended after one, or killed.
  std::map<std::uint64_t, std::vector<Place>> of_ranks_;  // Ended, and in neither list.
  std::map<std::string, report::ProcessGroup> totals_only_;
};

}  // namespace memwatch::watcher
