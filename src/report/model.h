// The report that every renderer reads. docs/report.schema.json describes its JSON form.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/diagnosis/devices.h"
#include "report/diagnosis/failure.h"
#include "report/site.h"

namespace memwatch::report {

struct End {
  enum Kind : std::uint8_t { kRunning, kExit, kSignal, kExec, kUnknown };
  Kind kind = kRunning;
  int number = 0;  // The exit code or the signal.

  [[nodiscard]] bool is_success() const { return kind == kExec || (kind == kExit && number == 0); }
};

struct Process {
  int pid = 0;
  int parent_pid = 0;
  std::string name;
  End end;
  std::uint64_t peak_rss_bytes = 0;
  std::map<Space, SpaceUsage> memory;
  std::vector<Site> sites;  // By bytes at the peak.
  std::vector<Failure> failures;
  std::vector<Event> large_allocations;
  Devices devices;
};

// Light processes of one name, kept as totals only. Peaks are those of the heaviest.
struct ProcessGroup {
  std::uint64_t count = 0;
  std::uint64_t failures = 0;
  std::map<Space, SpaceUsage> memory;
};

// What is known of a run without reading a ledger.
struct RunFacts {
  bool complete = false;
  std::chrono::system_clock::time_point started_at;
  std::chrono::duration<double> duration{};
  std::string host;
  std::optional<std::uint64_t> rank;
  End end;  // The root's.
  std::uint64_t peak_rss_bytes = 0;
  bool peak_rss_is_lower_bound = false;
  std::map<std::string, ProcessGroup> other_processes;
};

struct Report : RunFacts {
  std::vector<std::string> command;
  std::uint64_t process_count = 0;
  std::map<Space, SpaceUsage> memory;  // Sums over the run; peaks are those of one moment.
  std::vector<Process> processes;      // In order of their start.
  std::vector<std::string> notes;      // What could not be seen, and why.
};

std::string_view name_of(End::Kind kind);

// Sums everything but the peaks, of which the higher is kept.
void accumulate(std::map<Space, SpaceUsage>& total, const std::map<Space, SpaceUsage>& part);

}  // namespace memwatch::report
