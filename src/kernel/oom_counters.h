// The run's cgroups: their limits, and which death each of the kernel's OOM kills was.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kernel/cgroup.h"
#include "kernel/oom_candidates.h"
#include "model/facts.h"

namespace memwatch::report {

class OomCounters {
 public:
  using Clock = std::chrono::steady_clock;

  // Starts with the watcher's own cgroup, which is where the run started.
  explicit OomCounters(std::string proc = "/proc");

  // `membership` is a process's /proc/PID/cgroup.
  void follow(const std::string& membership);

  // Reads the counts, and returns the machine's limit and then those of the cgroups. With swap, a
  // limit's bytes vary with what others take of it.
  std::vector<Limit> sample();

  // What was left before a kill at that sample: for the watcher, and for a process of the run.
  [[nodiscard]] std::uint64_t own_room() const { return room_for(own_membership_); }
  [[nodiscard]] std::uint64_t room_for(const std::string& membership) const;

  // Only the pid is known of a process that never joined the run.
  struct Death {
    int pid = 0;
    std::string membership = {};
    Clock::time_point started = {};
    std::optional<std::uint64_t> peak_bytes = {};
    Clock::time_point ended = Clock::now();
  };

  // For a process that SIGKILL has just ended. The counts name no process, so each rise is given to
  // one death that fits it, once `helper_kills`, the watcher's own lost children, have had theirs.
  KillEvidence attribute_kill(const Death& death, std::uint64_t helper_kills);

 private:
  // A cgroup's processes, while it was on its way to a limit.
  struct Census {
    std::vector<Candidate> candidates;
    std::uint64_t used_bytes = 0;
    Clock::time_point expires;
  };

  // Of a count of OOM kills, between two looks.
  struct Rise {
    Clock::time_point seen_at;
    std::uint64_t unclaimed = 0;
    std::optional<Limit> limit = {};
    std::set<int> survivors = {};
    std::vector<Candidate> candidates = {};  // Empty unless the kernel chose one of these by size.
    std::uint64_t room_bytes = 0;            // At the look before.

    [[nodiscard]] bool had_better_victim(const Death& death) const;
  };

  struct Followed {
    Cgroup::Reading reading;
    bool was_just_hit = false;
    std::optional<Clock::time_point> hit_when_full_at = {};
  };

  struct Counter {
    std::optional<Cgroup> cgroup;
    std::optional<std::uint64_t> kills;
    bool by_machine = false;
    std::vector<Followed> limits;
    std::deque<Rise> rises;
    Census census;
    Clock::time_point survivors_seen_at;
  };

  void read_machine();
  std::uint64_t read_new_kills(Counter& counter) const;
  void update(Counter& counter);
  void add_rise(Counter& counter, std::uint64_t kills, const std::optional<Limit>& reached);
  void note_survivors(Counter& counter) const;
  void take_census(Counter& counter) const;

  std::string proc_;
  std::string mounts_;
  std::string own_membership_;
  std::map<std::string, Counter> counters_;
  MachineMemory machine_;
  Limit machine_limit_;
  // A victim's memory may be free again before its kill is seen.
  Limit machine_when_full_;
  std::optional<Clock::time_point> machine_full_at_;
};

}  // namespace memwatch::report
