// Decides which kills and warnings are raised, and keeps them for the report.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "watcher/early_warning.h"
#include "watcher/pressure_monitor.h"
#include "watcher/process_table.h"
#include "watcher/reporter.h"

namespace memwatch::watcher {

class Alarms {
 public:
  Alarms(const Options& options, ProcessTable& processes, PressureMonitor& monitor,
         Reporter& reporter, EarlyWarning& early)
      : options_(options),
        processes_(processes),
        monitor_(monitor),
        reporter_(reporter),
        early_(early) {}

  // Returns the end, which the kernel's counts may show to be an OOM kill. `victim` is null for a
  // process that never joined the run.
  report::End report_kill(report::WatchedProcess* victim, int pid, const std::string& name,
                          report::End end,
                          PressureMonitor::Clock::time_point ended = PressureMonitor::Clock::now());

  void warn(const PressureMonitor::Crossings& crossings,
            const std::function<report::RunState()>& state);

  // What memwatch holds, at each sample.
  void note_own_memory(std::uint64_t bytes) { own_bytes_ = bytes; }

  // The holders of every running process, now.
  report::PendingAlarm gather_running(report::Alarm::Kind kind,
                                      const std::optional<report::Limit>& limit,
                                      bool measures = true);

  [[nodiscard]] std::span<const report::PendingAlarm> raised() const { return alarms_; }
  [[nodiscard]] std::uint64_t oom_kills() const { return oom_kills_; }
  [[nodiscard]] std::uint64_t other_kills() const { return other_kills_; }

 private:
  report::PendingAlarm gather(report::Alarm alarm,
                              std::vector<const report::WatchedProcess*> processes);

  const Options& options_;
  ProcessTable& processes_;
  PressureMonitor& monitor_;
  Reporter& reporter_;
  EarlyWarning& early_;
  std::optional<report::Limit> nearing_;  // A step towards a kill that has yet to be prepared for.
  std::uint64_t own_bytes_ = 0;
  std::vector<report::PendingAlarm> alarms_;
  std::uint64_t oom_kills_ = 0;
  std::uint64_t other_kills_ = 0;
};

}  // namespace memwatch::watcher
