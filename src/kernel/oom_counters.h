// The run's cgroups: their limits, and the kernel's counts of OOM kills.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/cgroup.h"
#include "model/facts.h"

namespace memwatch::report {

class OomCounters {
 public:
  // Starts with the watcher's own cgroup, which is where the run started.
  OomCounters();

  // `membership` is a process's /proc/PID/cgroup.
  void follow(const std::string& membership);

  // Reads the counts, and returns the machine's limit and then those of the cgroups.
  std::vector<Limit> sample();

  // For a process that SIGKILL has just ended. The counts name no process, so each recent rise is
  // given to one victim that had started by then, once `helper_kills`, the watcher's own lost
  // children, have had theirs.
  KillEvidence attribute_kill(const std::string& membership,
                              std::chrono::steady_clock::time_point started,
                              std::uint64_t helper_kills);

 private:
  struct Counter {
    std::optional<Cgroup> cgroup;
    std::optional<std::uint64_t> kills;
    bool by_machine = false;
    std::uint64_t unclaimed = 0;
    std::chrono::steady_clock::time_point rose_at;

    void update();
  };

  std::string mounts_;
  std::string own_membership_;
  std::map<std::string, Counter> counters_;
  Limit machine_;
  // A victim's memory is free again before its end is seen.
  Limit machine_when_full_;
  std::chrono::steady_clock::time_point machine_full_at_;
};

}  // namespace memwatch::report
