// The processes of a run. Light ones that have ended are folded into totals, to bound memory.
#pragma once

#include <list>
#include <map>
#include <vector>

#include "cli/intake.h"
#include "report/model.h"
#include "report/watched_process.h"

namespace memwatch::cli {

class Roster {
 public:
  explicit Roster(int root_pid) : root_pid_(root_pid) {}

  void apply(const Change& change);

  // The running processes whose ledgers say that they have exited.
  [[nodiscard]] std::vector<Change> exits_in_ledgers() const;

  [[nodiscard]] std::vector<report::WatchedProcess*> running();
  // In order of their start.
  [[nodiscard]] std::vector<const report::WatchedProcess*> kept() const;
  [[nodiscard]] const std::map<std::string, report::ProcessGroup>& folded() const {
    return folded_;
  }

  [[nodiscard]] report::End root_end() const { return root_end_; }
  [[nodiscard]] bool is_empty() const { return running_.empty(); }

 private:
  struct Entry {
    report::WatchedProcess process;
    // Once it has ended.
    std::map<report::Space, report::SpaceUsage> memory;
    std::uint64_t peak_bytes = 0;
    std::uint64_t failures = 0;
  };
  using Place = std::list<Entry>::iterator;

  void finish(Place place, report::End end);
  void fold(Place place);
  void fold_surplus();

  int root_pid_;
  report::End root_end_;
  std::list<Entry> entries_;
  std::map<const report::LedgerFile*, Place> running_;
  std::vector<Place> light_;   // Ended with no failure.
  std::vector<Place> failed_;  // Ended after one.
  std::map<std::string, report::ProcessGroup> folded_;
};

}  // namespace memwatch::cli
