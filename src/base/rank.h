// A process's place in a cluster job, as its launcher's variables give it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/options.h"
#include "base/units.h"

namespace memwatch {

// Zeroed, it is no rank.
struct Rank {
  std::uint32_t number;
  std::uint32_t count;     // Of the job's ranks; 0 when the launcher does not say.
  std::uint32_t launcher;  // Tells a rank from the outer one that started it, as in srun torchrun.

  explicit operator bool() const { return launcher != 0; }
  bool operator==(const Rank&) const = default;
};

// A batch script, and a program that runs alone, are given rank 0 too.
constexpr bool is_one_of_many(std::uint64_t rank, std::uint64_t count) {
  return rank != 0 || count > 1;
}

inline Rank read_rank(const char* const* environment) {
  struct Launcher {
    std::string_view number, count, sign;
  };
  // Innermost first: torchrun and mpirun run inside Slurm steps, and pods that are given a RANK.
  constexpr std::array kLaunchers = {
      Launcher{"RANK", "WORLD_SIZE", "LOCAL_RANK"},
      Launcher{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
      Launcher{"RANK", "WORLD_SIZE", "RANK"},
      Launcher{"PMI_RANK", "PMI_SIZE", "PMI_RANK"},
      Launcher{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS"},
      Launcher{"SLURM_PROCID", "", "SLURM_PROCID"},  // A batch script, which is not a task.
  };
  const auto read = [&](std::string_view name) {
    const auto value = parse_count(find_variable(environment, name));
    return value && *value <= INT32_MAX ? static_cast<std::int64_t>(*value) : -1;
  };
  std::uint32_t index = 0;
  for (const Launcher& launcher : kLaunchers) {
    ++index;
    const std::int64_t number = read(launcher.sign) < 0 ? -1 : read(launcher.number);
    if (number < 0) continue;
    const std::int64_t count = read(launcher.count);
    return {static_cast<std::uint32_t>(number),
            static_cast<std::uint32_t>(count > number ? count : 0), index};
  }
  return {};
}

}  // namespace memwatch
