// Summaries, alarms and report files: what is printed and written, and when.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "builders/report_builder.h"
#include "output/outputs.h"
#include "watcher/join_listener.h"
#include "watcher/run_gate.h"
#include "watcher/symbol_worker.h"

namespace memwatch::watcher {

class Reporter {
 public:
  using RunState = report::RunState;
  using PendingAlarm = report::PendingAlarm;

  Reporter(Outputs& outputs, const SymbolWorker& symbols, const RunGate& gate)
      : outputs_(outputs), symbols_(symbols), gate_(gate) {}

  // Each of these also writes the files.
  void print_requested_report(const RunState& run) { publish(run, Occasion::kRequest); }
  // False, with nothing printed or written, if `is_outdated` says so once the summary is ready.
  bool print_summary(const RunState& run, const std::function<bool()>& is_outdated = {}) {
    return publish(run, Occasion::kSummary, is_outdated);
  }
  void write_file(const RunState& run) { publish(run, Occasion::kUpdate); }

  // For MEMWATCH_SUMMARY=each; `run` has one process.
  void print_process_summary(const RunState& run);

  // Replaces an earlier run's file at once, with a report that has no sites.
  void start_file(const RunState& run);

  // Whether so much time has passed that another refresh would cost little.
  bool file_is_due();
  // In the background. False when one is under way already.
  bool refresh_file(const RunState& run);

  void print_alarm(const PendingAlarm& alarm);

  // As refresh_file, but at once, and also of files that must be rewritten in place: this may be
  // the last output before a kill of the whole cgroup.
  void refresh_before_kill(const RunState& run);

  void answer(const Query& query, const RunState& run, const PendingAlarm& status);

  void stop_refresh();

  // Call often.
  void collect_background_work();

  // Whether the latest summary could not be made.
  [[nodiscard]] bool lacked_memory() const { return lacked_memory_; }

 private:
  enum class Occasion : std::uint8_t { kUpdate, kRequest, kSummary };

  bool publish(const RunState& run, Occasion occasion,
               const std::function<bool()>& is_outdated = {});
  report::Report whole_report(const RunState& run, report::Symbolizer& symbolizer) const;
  void print_gate(const report::Gate& gate);
  void start_refresh(const RunState& run, OutputSet::Stage stage);

  Outputs& outputs_;
  const SymbolWorker& symbols_;
  const RunGate& gate_;
  std::unique_ptr<BackgroundJob> refresh_;
  bool lacked_memory_ = false;
  std::chrono::steady_clock::time_point refresh_started_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::duration refresh_took_{};
  std::list<BackgroundJob> answers_;
};

}  // namespace memwatch::watcher
