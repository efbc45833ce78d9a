#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "findings/findings.h"
#include "findings/sections.h"
#include "findings/stacks.h"
#include "formats/html/html.h"
#include "model/text.h"
#include "naming/call_site.h"

namespace memwatch::report {
namespace {

using nlohmann::json;

std::string_view style_of(const Frame& frame) {
  if (frame.is_python()) return frame.origin <= ledger::Origin::kPathless ? "own" : "package";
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
    if (is_new) entries_.push_back(json::array({name, brief_name(frame), style_of(frame), place}));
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
                        {"endedHere", process.failed_in(phase)},
                        {"peak", usage->second.peak_bytes},
                        {"rise", usage->second.rise_bytes},
                        {"kept", usage->second.kept_bytes}});
    }
  }
  return phases;
}

// Rows and stacks are arrays, as there may be 100,000 of each; main.js names their fields.
json space_data(const Report& report, Space space, FrameTable& frames) {
  const SiteRows sites(report, space);
  json rows = json::array();
  Numbering<std::string> row_numbers;
  for (const ProgramSite& site : sites.all()) {
    const SiteFigures& figures = site.figures;
    const std::string name = call_site_name(site.frames);
    if (!row_numbers.add(site.program + '\0' + name).second) continue;
    rows.push_back(json::array({name, sites.remark_of(site), figures.bytes_at_peak,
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
  for (const ProcessGroup& group : report.other_processes) {
    processes.push_back(
        {{"label", fmt::format("{} x {}", count_text(group.count), printable(group.name))},
         {"peak", highest_peak(group.memory)}});
  }
  return processes;
}

json timeline_data(const Report& report) {
  json data = {{"points", json::array()}, {"alarms", json::array()}};
  for (const TimelinePoint& point : report.timeline) {
    json& entry = data["points"].emplace_back(
        json{{"seconds", point.seconds}, {"resident", point.resident_bytes}});
    for (const SpaceKind& kind : kSpaceKinds) {
      if (!kind.timeline_series.empty())
        entry[kind.timeline_series] = point.live_bytes[kind_index(kind.first)];
    }
  }
  for (const Alarm& alarm : report.alarms)
    data["alarms"].push_back({{"seconds", alarm.seconds}, {"kind", name_of(alarm.kind)}});
  return data;
}

json row_data(const Row& row) {
  return {{"cells", row.cells},
          {"name", row.names.empty() ? row.label : row.names[0]},
          {"remark", row.remark}};
}

json part_data(const Part& part) {
  json data = {{"label", part.label}};
  if (const auto* text = std::get_if<std::string>(&part.content)) data["text"] = *text;
  if (const auto* list = std::get_if<List>(&part.content)) data["items"] = list->items;
  if (const auto* verbatim = std::get_if<Verbatim>(&part.content))
    data["items"] = json::array({verbatim->lines});
  if (const auto* table = std::get_if<Table>(&part.content)) {
    data["heading"] = row_data(table->heading);
    for (const Row& row : table->rows) data["rows"].push_back(row_data(row));
  }
  return data;
}

json finding_data(const Finding& finding) {
  json data = {
      {"tone", name_of(finding.tone)}, {"headline", finding.headline}, {"parts", json::array()}};
  for (const Part& part : finding.parts) {
    json& entry = data["parts"].emplace_back(part_data(part));
    if (finding.verdict && part.label == Finding::kCause)
      entry["verdict"] = name_of(*finding.verdict);
  }
  return data;
}

}  // namespace

std::string html_data(const Report& report, const Options& options) {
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
                     {"kind", name_of(limit->kind)},
                     {"bytes", limit->bytes},
                     {"used", limit->used_bytes}};
  }
  for (const Finding& finding : findings_by_tone(report, options))
    data["findings"].push_back(finding_data(finding));
  FrameTable frames;
  for (const auto& [space, usage] : report.memory) {
    if (space == Space::kHeap || usage.all.allocations != 0)
      data["spaces"].push_back(space_data(report, space, frames));
  }
  data["frames"] = frames.take_entries();
  return data.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace memwatch::report
