#include "model/report.h"

#include "model/text.h"

namespace memwatch::report {
namespace {

std::string duration_text(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 600) return fmt::format("{:.1f} s", seconds);
  return seconds < 36'000 ? fmt::format("{:.0f} min", seconds / 60)
                          : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

std::string command_text(const Report& report) {
  std::string command =
      report.command.empty() ? report.processes[0].name : std::string(base_name(report.command[0]));
  for (std::size_t index = 1; index < report.command.size(); ++index)
    command += ' ' + report.command[index];
  return printable(command);
}

std::string outcome_text(const Report& report) {
  std::string facts =
      fmt::format("{} after {}", end_text(report.end), duration_text(report.duration.count()));
  if (report.process_count > 1) facts += ", " + counted(report.process_count, "process", "es");
  if (report.peak_rss_bytes != 0) {
    facts += fmt::format(", peak RSS {}{}", size_text(report.peak_rss_bytes),
                         report.peak_rss_is_lower_bound ? "+" : "");
  }
  return facts;
}

}  // namespace memwatch::report
