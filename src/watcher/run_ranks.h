// Whether a run is one rank of a job, or the launcher of several. Only its processes can tell.
#pragma once

#include <cstdint>
#include <optional>

#include "base/rank.h"
#include "ledger/layout.h"

namespace memwatch::watcher {

class RunRanks {
 public:
  // `own` is what the run's root was given.
  explicit RunRanks(Rank own) : own_(own), latest_(own) {}

  void admit(const ledger::Header& process, bool is_root);

  // None for a launcher's own processes, though they may have inherited a rank.
  [[nodiscard]] std::optional<std::uint64_t> rank_of(const ledger::Header& process) const;

  [[nodiscard]] bool is_launcher() const { return is_launcher_; }
  // None for a launcher.
  [[nodiscard]] std::optional<std::uint64_t> rank() const;
  [[nodiscard]] std::uint64_t count() const { return latest_.count; }

 private:
  Rank own_;
  Rank latest_;
  bool is_launcher_ = false;
};

}  // namespace memwatch::watcher
