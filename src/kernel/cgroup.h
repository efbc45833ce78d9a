// A process's memory cgroup and its ancestors, in version 1 or 2.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/alarm.h"

namespace memwatch::report {

class Cgroup {
 public:
  // From the text of /proc/PID/cgroup and /proc/self/mountinfo. None if no such cgroup is mounted.
  static std::optional<Cgroup> locate(std::string_view membership, std::string_view mounts);

  // Those of the cgroup and its visible ancestors that are below `machine_bytes`.
  [[nodiscard]] std::vector<Limit> limits(std::uint64_t machine_bytes) const;

  // Kills of its processes by any OOM killer, the machine's included. Since Linux 4.13.
  [[nodiscard]] std::optional<std::uint64_t> oom_kills() const;

  // The innermost limit that has been run into, with used_bytes equal to it.
  [[nodiscard]] std::optional<Limit> limit_reached(std::uint64_t machine_bytes) const;

 private:
  struct Level {
    std::string name;
    std::string folder;
  };

  [[nodiscard]] std::optional<Limit> limit_of(const Level& level,
                                              std::uint64_t machine_bytes) const;
  [[nodiscard]] std::uint64_t used_in(const Level& level) const;

  bool version_1_ = false;
  std::vector<Level> levels_;  // Innermost first.
};

}  // namespace memwatch::report
