// The report that every renderer reads. docs/report.schema.json describes its JSON form.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/alarm.h"
#include "model/devices.h"
#include "model/end.h"
#include "model/failure.h"
#include "model/gate.h"
#include "model/phase.h"
#include "model/site.h"

namespace memwatch::report {

struct Process {
  int pid = 0;
  int parent_pid = 0;
  std::string name;
  std::optional<std::uint64_t> rank;  // None for a launcher's own processes.
  End end;
  std::string unwatched_program;      // What it became by an exec, if that never joined the run.
  std::uint64_t inherited_bytes = 0;  // Live in its parent at the fork, and not part of `memory`.
  std::uint64_t peak_rss_bytes = 0;
  std::optional<ResidentParts> resident;  // At the highest of the measurements.
  Memory memory;
  std::vector<Site> sites;  // By bytes at the peak.
  std::vector<Failure> failures;
  std::vector<Event> large_allocations;
  Devices devices;
  Phases phases;

  [[nodiscard]] bool failed_in(const Phase& phase) const {
    return phase.is_last && !end.is_success() && end.kind != End::kRunning;
  }
};

// Light processes of one name, kept as totals only. Peaks are those of the heaviest.
struct ProcessGroup {
  std::string name;
  std::uint64_t count = 0;
  std::uint64_t failures = 0;
  Memory memory;
};

// The highest figures of a stretch of the run that ends at `seconds`.
struct TimelinePoint {
  double seconds = 0;
  PerSpaceKind live_bytes{};
  std::uint64_t resident_bytes = 0;
};

// What is known of a run without reading a ledger.
struct RunFacts {
  bool complete = false;
  std::chrono::system_clock::time_point started_at;
  std::chrono::duration<double> duration{};
  std::string host;
  std::optional<std::uint64_t> rank;  // None for a launcher, whose processes have theirs.
  std::uint64_t rank_count = 0;       // In the whole job; 0 when unknown.
  std::uint64_t sample_bytes = 0;     // Between recorded stacks; 0 when every one was recorded.
  End end;                            // The root's.
  std::uint64_t peak_rss_bytes = 0;
  bool peak_rss_is_lower_bound = false;
  std::vector<ProcessGroup> other_processes;
  std::map<std::string, std::uint64_t> unwatched_programs;  // How often each was started.
  std::optional<Limit> limit;  // The one that was nearest, at its fullest.
  std::uint64_t oom_kills = 0;
  std::uint64_t other_kills = 0;  // By SIGKILL or a crash.
  std::vector<TimelinePoint> timeline;
  std::vector<std::string> command;
  std::optional<Gate> gate;  // Once the root has ended, in a run with a budget or a baseline.
};

struct Report : RunFacts {
  std::uint64_t process_count = 0;
  bool saw_heap = true;  // False when no process's malloc reached the hooks.
  std::vector<Alarm> alarms;
  Memory memory;                   // Sums over the run; peaks are those of one moment.
  std::vector<Process> processes;  // In order of their start.
  std::vector<std::string> notes;  // What could not be seen, and why.

  [[nodiscard]] std::uint64_t peak_in(Space space) const {
    return usage_in(memory, space).peak_bytes;
  }
};

// The two parts of a summary's headline, safe for a log: "train --epochs 2" and "exit 0 after 41.2
// s, peak RSS 1.41 GiB".
std::string command_text(const Report& report);
std::string outcome_text(const Report& report);

}  // namespace memwatch::report
