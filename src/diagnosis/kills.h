// What is said when a process is killed.
#pragma once

#include <cstdint>
#include <string>

#include "kernel/oom_counters.h"
#include "model/alarm.h"

namespace memwatch::report {

// How full /dev/shm is. A victim's files may go with it, so earlier looks count too.
struct SharedMemoryUse {
  std::uint64_t total_bytes = 0;
  std::uint64_t free_bytes = 0;

  static SharedMemoryUse read();
  [[nodiscard]] bool is_full() const { return total_bytes != 0 && free_bytes <= total_bytes / 10; }
};

// Sets the end, limit, verdict, cause and, where no holder is to blame, the next step.
Alarm explain_kill(End end, const OomCounters::Testimony& evidence, SharedMemoryUse shared_memory);

}  // namespace memwatch::report
