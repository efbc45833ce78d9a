// Decides what is printed and written, and when.
#pragma once

#include <optional>
#include <span>

#include "base/options.h"
#include "cli/report_file.h"
#include "cli/text_output.h"
#include "ledger/layout.h"
#include "report/model.h"
#include "report/watched_process.h"

namespace memwatch::cli {

struct RunState {
  report::RunFacts facts;
  const ledger::Gauges& gauges;
  std::vector<const report::WatchedProcess*> processes;
};

class Reporter {
 public:
  // Reads the options, and says what is wrong with them.
  explicit Reporter(int root_pid);

  // Gathers evidence for the process's new events, and prints those that are due.
  // Returns whether it printed a failure.
  bool explain_new_events(report::WatchedProcess& process);

  // Each of these also brings the JSON file up to date.
  void print_requested_report(const RunState& run);
  void print_summary(const RunState& run);
  void update_file(const RunState& run);

  // Lets go of the root's stdout and stderr, so that a pipe that reads them can end.
  void release_streams();
  // Lets another run take the JSON file's path.
  void release_file() { json_.reset(); }

  [[nodiscard]] bool has_log() const { return text_.has_log(); }

 private:
  enum class Occasion : std::uint8_t { kUpdate, kRequest, kSummary };

  void print_failure(report::WatchedProcess& process, const report::EventTotal& event);
  void print_large_allocation(const report::WatchedProcess& process,
                              const report::EventTotal& event);
  void publish(const RunState& run, Occasion occasion);

  Options options_;
  TextOutput text_;
  std::optional<ReportFile> json_;
  bool json_failed_ = false;
  std::uint64_t failures_printed_ = 0;
  std::uint64_t repeats_found_ = 0;
  std::uint64_t large_printed_ = 0;
};

}  // namespace memwatch::cli
