// The report that every renderer reads. docs/report.schema.json describes its JSON form.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ledger/layout.h"
#include "ledger/reader.h"

namespace memwatch::report {

using ledger::Figures;
using ledger::Space;
using ledger::SpaceUsage;
using ledger::Usage;

// Empty or zero where unknown.
struct Frame {
  std::string function;
  std::string path;  // Of the source file.
  int line = 0;
  std::string module;
  std::uint64_t offset = 0;  // Of the call, in the module's file.
  bool inlined = false;      // Into the next frame.
  bool plumbing = false;     // Passes allocations on for others; see is_plumbing.
};

// Innermost first. Stacks share their frames.
using Stack = std::vector<std::shared_ptr<const Frame>>;

struct SiteFigures {
  std::uint64_t live_bytes = 0;
  std::uint64_t bytes_at_peak = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t freed_bytes = 0;
  std::uint64_t allocations = 0;
  std::uint64_t frees = 0;
  std::uint64_t largest_bytes = 0;

  SiteFigures& operator+=(const SiteFigures& other) {
    live_bytes += other.live_bytes;
    bytes_at_peak += other.bytes_at_peak;
    allocated_bytes += other.allocated_bytes;
    freed_bytes += other.freed_bytes;
    allocations += other.allocations;
    frees += other.frees;
    largest_bytes = std::max(largest_bytes, other.largest_bytes);
    return *this;
  }

  [[nodiscard]] std::uint64_t live_blocks() const { return Figures::at_least_zero(allocations - frees); }
};

struct Site {
  Space space{};
  SiteFigures figures;
  Stack frames;              // None for the rest of a space: the long tail, and what was cut.
  std::uint64_t stacks = 1;  // Above 1, `frames` are the inner ones of one of those stacks.
  bool partial = false;      // Its first allocations are counted in the long tail.
};

enum class Verdict : std::uint8_t {
  kSizeBug,
  kTooLarge,
  kAddressSpaceLimit,
  kDataLimit,
  kCommitLimit,
  kMapCountLimit,
  kDeviceFull,
  kNotMemory,
  kUnknown,
};

struct Diagnosis {
  Verdict verdict = Verdict::kUnknown;
  bool out_of_memory = false;      // Only when that is certain.
  std::vector<std::string> cause;  // The first sentence follows the verdict; the rest is evidence.
  std::string next;
  bool holders_matter = false;  // Freeing memory would have helped.
};

enum class Outcome : std::uint8_t { kUnresolved, kSurvived, kRetried };

// The request is that of the latest occurrence.
struct Event {
  std::string call;
  Space space{};
  ledger::Request request;
  std::uint64_t count = 0;
  Stack frames;
};

struct Failure : Event {
  int error_code = 0;
  std::string error;
  std::string error_text;
  Diagnosis diagnosis;
  std::uint64_t retries = 0;  // How many of `count` the same code went on to succeed after.
  Outcome outcome = Outcome::kUnresolved;
  // At the moment of failure.
  std::map<Space, SpaceUsage> memory;
  std::uint64_t rss_bytes = 0;
  std::vector<Site> holders;  // One for each row, heaviest first.
};

struct End {
  enum Kind : std::uint8_t { kRunning, kExit, kSignal, kExec, kUnknown };
  Kind kind = kRunning;
  int number = 0;  // The exit code or the signal.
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
  bool watches_cuda = false;
  std::map<Space, SpaceUsage> memory;  // Sums over the run; peaks are those of one moment.
  std::vector<Process> processes;      // In order of their start.
  std::vector<std::string> notes;      // What could not be seen, and why.
};

std::string_view name_of(Verdict verdict);
std::string_view name_of(Outcome outcome);
std::string_view name_of(End::Kind kind);

// Sums everything but the peaks, of which the higher is kept.
void accumulate(std::map<Space, SpaceUsage>& total, const std::map<Space, SpaceUsage>& part);

}  // namespace memwatch::report
