// Prints a warning in time. A kill of the whole cgroup takes the watcher too, so the headline goes
// out at once, and the frames of the likely holders are named beforehand.
#pragma once

#include <chrono>
#include <memory>

#include "builders/alarm_builder.h"
#include "output/outputs.h"
#include "watcher/pressure_monitor.h"
#include "watcher/symbol_worker.h"

namespace memwatch::watcher {

class EarlyWarning {
 public:
  EarlyWarning(Outputs& outputs, const SymbolWorker& symbols, PressureMonitor& monitor)
      : outputs_(outputs), symbols_(symbols), monitor_(monitor) {}

  [[nodiscard]] bool is_preparing() const { return preparing_ != nullptr; }
  // Names the frames of the heaviest holders, in the background.
  void prepare(const report::PendingAlarm& warning);
  // Takes in what has been prepared. True when that has just ended.
  bool collect();

  // Whether there is time to measure the processes and name every holder anew.
  [[nodiscard]] bool has_time() const;

  void print_headline(const report::Limit& limit);
  void print_holders(const report::PendingAlarm& warning, const report::Limit& limit);

 private:
  // Empty if naming failed, or gave way to the prepared frames.
  std::string name_anew(const report::PendingAlarm& warning, const report::Limit& limit);
  [[nodiscard]] std::string body_text(const report::Alarm& warning) const;

  Outputs& outputs_;
  const SymbolWorker& symbols_;
  PressureMonitor& monitor_;
  std::unique_ptr<BackgroundJob> preparing_;
  std::chrono::steady_clock::time_point preparing_since_;
  std::chrono::steady_clock::duration preparing_took_{};
  report::Stack frames_;
};

}  // namespace memwatch::watcher
