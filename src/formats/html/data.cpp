#include "formats/html/data.h"

#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "findings/findings.h"
#include "findings/stacks.h"
#include "findings/summary.h"
#include "model/text.h"
#include "naming/call_site.h"
#include "naming/site_sums.h"

namespace memwatch::report {
namespace {

using nlohmann::json;

std::string_view kind_of(const Frame& frame) {
  if (frame.python) return frame.origin <= ledger::Origin::kPathless ? "own" : "package";
  if (frame.passes_through && frame.operation.empty()) return "runtime";
  return frame.line != 0 && !frame.passes_through ? "own" : "library";
}

// For a narrow box: "forward:20".
std::string brief_name(const Frame& frame) {
  if (frame.function.empty() || !frame.imports.empty()) return frame_name(frame);
  const std::string& function = frame.operation.empty() ? frame.function : frame.operation;
  const std::string name = printable(function.substr(function.rfind(':') + 1));
  return frame.line == 0 ? name : fmt::format("{}:{}", name, frame.line);
}

// Frames that read the same get one number, so that the flame graph merges them.
class FrameTable {
 public:
  // Outermost first.
  json numbers_of(const Site& site, Frames which) {
    const std::vector<const Frame*> frames = frames_of(site, which);
    json::array_t numbers;
    numbers.reserve(frames.size());
    for (const Frame* frame : frames | std::views::reverse) numbers.emplace_back(number_of(*frame));
    return numbers;
  }

  // Each is [name, brief name, kind, place].
  json take_entries() { return std::move(entries_); }

 private:
  std::size_t number_of(const Frame& frame) {
    const auto [known, is_unseen] = by_address_.try_emplace(&frame);
    if (!is_unseen) return known->second;
    const std::string name = frame_name(frame);
    const std::string place = printable(frame.path.empty() ? frame.module : frame.path);
    const auto [number, is_new] = by_text_.add(name + '\n' + place);
    if (is_new) entries_.push_back(json::array({name, brief_name(frame), kind_of(frame), place}));
    return known->second = number;
  }

  std::unordered_map<const Frame*, std::size_t> by_address_;
  Numbering<std::string> by_text_;
  json entries_ = json::array();
};

json phases_in(const Report& report, Space space) {
  json phases = json::array();
  for (std::size_t index = 0; index < report.processes.size(); ++index) {
    const Process& process = report.processes[index];
    for (const Phase& phase : process.phases.listed) {
      const auto usage = phase.memory.find(space);
      if (usage == phase.memory.end()) continue;
      phases.push_back({{"name", printable(phase.name)},
                        {"process", index},
                        {"count", phase.count},
                        {"endedHere", phase.is_last && !process.end.is_success() &&
                                          process.end.kind != End::kRunning},
                        {"peak", usage->second.peak_bytes},
                        {"rise", usage->second.rise_bytes},
                        {"kept", usage->second.kept_bytes}});
    }
  }
  return phases;
}

// Rows and stacks are arrays, as there may be 100,000 of each; main.js names their fields.
json space_data(const Report& report, Space space, FrameTable& frames) {
  const std::vector<SiteRow> all_rows = site_rows(report, space);
  const bool one_program = is_one_program(all_rows);
  json rows = json::array();
  Numbering<std::string> row_numbers;
  for (const SiteRow& row : all_rows) {
    const SiteFigures& figures = row.figures;
    const std::string name = call_site_name(row.frames);
    if (!row_numbers.add(row.process + '\0' + name).second) continue;
    rows.push_back(json::array({name, remark_of(row, one_program), figures.bytes_at_peak,
                                figures.live_bytes, figures.allocated_bytes, figures.allocations,
                                figures.largest_bytes, figures.estimated}));
  }
  json stacks = json::array();
  for (std::size_t index = 0; index < report.processes.size(); ++index) {
    const Process& process = report.processes[index];
    for (const Site& site : process.sites) {
      if (site.space != space) continue;
      const SiteFigures& figures = site.figures;
      stacks.push_back(json::array(
          {index, row_numbers.add(process.name + '\0' + call_site_name(site.frames)).first,
           figures.bytes_at_peak, figures.live_bytes, figures.allocated_bytes, figures.allocations,
           figures.estimated, frames.numbers_of(site, Frames::kShown),
           frames.numbers_of(site, Frames::kAll)}));
    }
  }
  const Usage& usage = report.memory.at(space).all;
  json data = {{"name", to_text(space)},
               {"peak", usage.peak_bytes},
               {"live", usage.live_bytes},
               {"allocations", usage.allocations}};
  data["rows"] = std::move(rows);
  data["stacks"] = std::move(stacks);
  data["phases"] = phases_in(report, space);
  return data;
}

json processes_data(const Report& report) {
  const std::vector<std::string> labels = process_labels(report);
  json processes = json::array();
  for (std::size_t index = 0; index < labels.size(); ++index) {
    const Process& process = report.processes[index];
    processes.push_back({{"label", labels[index]},
                         {"pid", process.pid},
                         {"end", end_text(process.end)},
                         {"killed", process.end.is_alarming()},
                         {"peak", highest_peak(process.memory)},
                         {"rss", process.peak_rss_bytes}});
  }
  for (const auto& [name, group] : report.other_processes) {
    processes.push_back(
        {{"label", fmt::format("{} x {}", count_text(group.count), printable(name))},
         {"peak", highest_peak(group.memory)}});
  }
  return processes;
}

json timeline_data(const Report& report) {
  json data = {{"points", json::array()}, {"alarms", json::array()}};
  for (const TimelinePoint& point : report.timeline) {
    data["points"].push_back({{"seconds", point.seconds},
                              {"heap", point.heap_bytes},
                              {"mapped", point.mapped_bytes},
                              {"device", point.device_bytes},
                              {"resident", point.resident_bytes}});
  }
  for (const Alarm& alarm : report.alarms)
    data["alarms"].push_back({{"seconds", alarm.seconds}, {"kind", Alarm::kNames[alarm.kind]}});
  return data;
}

}  // namespace

std::string page_data(const Report& report, const Options& options) {
  json data = {{"command", command_text(report)},
               {"outcome", outcome_text(report)},
               {"host", printable(report.host)},
               {"startedAt", std::chrono::system_clock::to_time_t(report.started_at)},
               {"running", report.end.kind == End::kRunning},
               {"sawHeap", report.saw_heap},
               {"peakRss", report.peak_rss_bytes},
               {"peakRssIsLowerBound", report.peak_rss_is_lower_bound},
               {"sampleBytes", report.sample_bytes},
               {"notes", report.notes},
               {"findings", json::array()},
               {"timeline", timeline_data(report)},
               {"processes", processes_data(report)},
               {"leadingSpace", to_text(leading_space(report))},
               {"spaces", json::array()}};
  if (report.rank) data["rank"] = *report.rank;
  if (const auto& limit = report.limit) {
    data["limit"] = {{"name", printable(limit->name)},
                     {"kind", Limit::kNames[limit->kind]},
                     {"bytes", limit->bytes},
                     {"used", limit->used_bytes}};
  }
  for (const Finding& finding : findings_of(report, options))
    data["findings"].push_back({{"tone", Finding::kNames[finding.tone]}, {"text", finding.text}});
  FrameTable frames;
  for (const auto& [space, usage] : report.memory) {
    if (space == Space::kHeap || usage.all.allocations != 0)
      data["spaces"].push_back(space_data(report, space, frames));
  }
  data["frames"] = frames.take_entries();
  return data.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace memwatch::report
