// Samples the run's processes and limits, more often as headroom shrinks. It never stops anything.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <span>

#include "base/options.h"
#include "builders/watched_process.h"
#include "diagnosis/diagnosis.h"
#include "kernel/oom_counters.h"
#include "watcher/timeline.h"

namespace memwatch::watcher {

class PressureMonitor {
 public:
  using Clock = std::chrono::steady_clock;
  using Processes = std::span<report::WatchedProcess* const>;

  explicit PressureMonitor(const Options& options) : options_(options) {}

  struct Crossings {
    std::optional<report::Limit> passed;   // Once for each kind of limit, unless use falls far.
    std::optional<report::Limit> nearing;  // Each time use has risen a step towards a kill.
  };
  // Always of the shared limits. Of each process only as time allows, or when one `was_asked`
  // about.
  Crossings sample(Processes processes, bool was_asked);
  [[nodiscard]] Clock::time_point next_sample() const { return next_sample_; }

  void read_size(report::WatchedProcess& process);
  // Reads its page tables and counts, whatever that costs: for an alarm, or a process that is about
  // to go.
  void measure(report::WatchedProcess& process, bool shares_pages);

  // Whether half the headroom that was left at the warning is gone.
  bool is_critical(const report::Limit& at_warning);

  report::OomCounters& oom_counters() { return oom_counters_; }
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - started_).count();
  }
  [[nodiscard]] const std::optional<report::Limit>& tightest() const { return tightest_; }
  [[nodiscard]] const std::optional<report::Limit>& fullest() const { return fullest_; }
  // What was left before a kill of any process at the latest sample, and of the watcher now.
  [[nodiscard]] std::uint64_t headroom() const { return headroom_; }
  std::uint64_t read_headroom();
  // Until the kill, at the rate of the latest samples.
  [[nodiscard]] bool kill_comes_within(Clock::duration time) const;
  [[nodiscard]] std::uint64_t resident_bytes() const { return resident_bytes_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  // The present use of /dev/shm, unless it was full a moment ago: a victim's files may go with it.
  [[nodiscard]] report::SharedMemoryUse shared_memory() const;

 private:
  void sample_processes(Processes processes);
  void measure_some(Processes processes);
  [[nodiscard]] bool is_ours(const report::Limit& limit) const;
  void follow_cgroup(report::WatchedProcess& process);
  void note_headroom(std::uint64_t bytes);
  [[nodiscard]] bool deserves_measuring(const report::WatchedProcess& process,
                                        bool use_jumped) const;
  void add_limits(Processes processes, std::vector<report::Limit>& all) const;
  // UINT64_MAX when no warning could be due.
  [[nodiscard]] std::uint64_t threshold_of(const report::Limit& limit) const;
  void note_use_after_warning(const report::Limit& limit);
  void record_point(Processes processes);
  void schedule(std::uint64_t distance, Clock::duration took);

  const Options& options_;
  report::OomCounters oom_counters_;
  Timeline timeline_;
  const Clock::time_point started_ = Clock::now();
  Clock::time_point next_sample_;
  Clock::time_point next_process_sample_;
  std::uint64_t room_at_process_sample_ = 0;
  std::vector<report::Limit> own_limits_;  // Those of the run and of single processes.
  Clock::time_point last_rise_;
  Clock::duration spent_measuring_{};
  std::optional<report::Limit> tightest_;  // At the latest sample.
  std::optional<report::Limit> fullest_;   // At any sample.
  std::uint64_t headroom_ = UINT64_MAX;
  Clock::time_point headroom_at_;
  double bytes_per_second_ = 0;  // By which it shrinks.
  std::uint64_t resident_bytes_ = 0;
  std::uint64_t highest_resident_ = 0;
  double share_when_measured_ = 0;
  double share_at_nearing_ = 0;
  struct Warned {
    std::string name;
    double peak_share = 0;
    bool has_fallen = false;
    int times = 0;
  };
  std::map<report::Limit::Kind, Warned> warned_;
  report::SharedMemoryUse full_shared_memory_;
  Clock::time_point shared_memory_full_at_;
};

}  // namespace memwatch::watcher
