#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "cli/commands.h"
#include "cli/report_file.h"
#include "report/render/alarm_text.h"
#include "report/render/event_text.h"
#include "report/render/json.h"
#include "report/render/summary_text.h"
#include "report/text.h"

namespace memwatch::cli {
namespace {

using namespace report;

constexpr std::uint64_t kLargestReport = kGiB;

std::string read_text(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw std::invalid_argument("it is a folder");
  const std::string too_large = "it is over " + size_text(kLargestReport);
  if (std::filesystem::is_regular_file(path, ignored) &&
      std::filesystem::file_size(path) > kLargestReport)
    throw std::invalid_argument(too_large);
  std::ifstream file(path == "-" ? "/dev/stdin" : path);
  if (!file) throw std::invalid_argument(std::strerror(errno));
  std::string text;
  for (std::array<char, 64 * kKiB> chunk{}; file.read(chunk.data(), chunk.size()).gcount() != 0;) {
    text.append(chunk.data(), file.gcount());
    if (text.size() > kLargestReport) throw std::invalid_argument(too_large);
  }
  return text;
}

// The unresolved failures that came last, or if there are none, the last of the others.
std::string failures_text(const Report& report, const Options& options) {
  std::vector<std::pair<const Process*, const Failure*>> failures;
  for (const Process& process : report.processes) {
    for (const Failure& failure : process.failures) failures.emplace_back(&process, &failure);
  }
  std::ranges::stable_partition(
      failures, [](auto& entry) { return entry.second->outcome != Outcome::kUnresolved; });
  std::string text;
  for (const auto& [process, failure] : std::span(failures).last(std::min<std::size_t>(
           failures.size(), std::max<std::uint64_t>(options.max_reports, 1)))) {
    text += failure_text(*process, *failure, options);
  }
  return text;
}

std::string whole_text(const Report& report, const Options& options) {
  std::string text = failures_text(report, options);
  for (const Alarm& alarm : report.alarms) text += alarm_text(alarm, options);
  if (!report.complete)
    text +=
        "memwatch: this report is unfinished: the run is still going, or its watcher was killed "
        "with it\n";
  return text + summary_text(report, options);
}

}  // namespace

int report_file(const std::string& path, bool as_json) {
  std::string text;
  try {
    const Report report = read_report(read_text(path));
    text = as_json ? json_text(report) : whole_text(report, read_options(environ));
  } catch (const std::exception& error) {
    throw std::runtime_error(
        printable(fmt::format("cannot read the report {}: {}", path, error.what())));
  }
  write_all(STDOUT_FILENO, text);
  return 0;
}

}  // namespace memwatch::cli
