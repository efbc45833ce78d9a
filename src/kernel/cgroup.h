// A process's memory cgroup and its ancestors, in version 1 or 2.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/alarm.h"

namespace memwatch::report {

struct MachineMemory {
  std::uint64_t bytes = 0;  // RAM and swap.
  std::uint64_t swap_bytes = 0;
  std::uint64_t free_swap_bytes = 0;
  bool swaps = false;  // False with vm.swappiness at 0, when only a full machine does.
};

class Cgroup {
 public:
  struct Reading {
    Limit limit;
    // Rises when the limit is run into: in version 2 only once nothing more can be reclaimed.
    std::uint64_t hits = 0;
  };

  // From the text of /proc/PID/cgroup and /proc/self/mountinfo. None if no such cgroup is mounted.
  static std::optional<Cgroup> locate(std::string_view membership, std::string_view mounts);

  // The limits of the cgroup and its visible ancestors that are below the machine's, innermost
  // first. One that kills includes the swap that the cgroup can get.
  [[nodiscard]] std::vector<Reading> limits(const MachineMemory& machine) const;

  // Kills of its processes by any OOM killer, the machine's included. Since Linux 4.13.
  [[nodiscard]] std::optional<std::uint64_t> oom_kills() const;

  // Whether an OOM kill may take every process, whatever its size.
  [[nodiscard]] bool is_killed_whole() const;

  // Its own, and not those of cgroups below it.
  [[nodiscard]] std::vector<int> processes() const;

 private:
  struct Level {
    std::string name;
    std::string folder;
  };

  [[nodiscard]] std::uint64_t resident_in(const Level& level, std::string_view stat) const;
  [[nodiscard]] std::uint64_t hits_of(const Level& level) const;
  void add_swap(const Level& level, std::string_view stat, const MachineMemory& machine,
                Limit& limit) const;

  bool version_1_ = false;
  std::vector<Level> levels_;  // Innermost first.
};

}  // namespace memwatch::report
