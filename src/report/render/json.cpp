#include "report/render/json.h"

#include <ctime>

#include "report/render/json_parts.h"
#include "report/text.h"

namespace memwatch::report {

Json to_json(End end) {
  Json out = {{"kind", End::kNames[end.kind]}};
  if (end.kind == End::kExit) out["code"] = end.number;
  if (end.kind == End::kSignal || end.kind == End::kOomKill) out["signal"] = end.number;
  return out;
}

Json to_json(const Process& process) {
  Json out = {{"pid", process.pid},
              {"parent_pid", process.parent_pid},
              {"name", process.name},
              {"end", to_json(process.end)}};
  if (process.rank) out["rank"] = *process.rank;
  if (process.peak_rss_bytes != 0) out["peak_rss_bytes"] = process.peak_rss_bytes;
  if (!process.unwatched_program.empty()) out["unwatched_program"] = process.unwatched_program;
  if (process.inherited_bytes != 0) out["inherited_bytes"] = process.inherited_bytes;
  if (process.resident) out["resident"] = to_json(*process.resident);
  out["memory"] = to_json(process.memory);
  out["cuda"] = to_json(process.devices);
  out["failures"] = to_json(process.failures);
  out["large_allocations"] = to_json(process.large_allocations);
  if (!process.phases.listed.empty()) out["phases"] = to_json(process.phases.listed);
  if (process.phases.unlisted != 0) out["unlisted_phases"] = process.phases.unlisted;
  out["sites"] = to_json(process.sites);
  return out;
}

namespace {

std::string utc_text(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts));
  return text.data();
}

}  // namespace

std::string json_text(const Report& report) {
  Json peaks = Json::object();
  for (const auto& [space, usage] : report.memory) peaks[to_text(space)] = usage.all.peak_bytes;
  Json others = Json::array();
  for (const auto& [name, group] : report.other_processes) {
    others.push_back({{"name", name},
                      {"count", group.count},
                      {"failures", group.failures},
                      {"memory", to_json(group.memory)}});
  }
  Json out = {{"schema", kSchemaVersion},
              {"complete", report.complete},
              {"started_at", utc_text(report.started_at)},
              {"duration_seconds", report.duration.count()},
              {"host", report.host},
              {"rank", report.rank ? Json(*report.rank) : Json()},
              {"command", report.command},
              {"end", to_json(report.end)},
              {"process_count", report.process_count},
              {"peak_bytes", peaks},
              {"peak_rss_bytes", report.peak_rss_bytes},
              {"memory", to_json(report.memory)},
              {"notes", report.notes},
              {"other_processes", others}};
  if (report.rank_count != 0) out["rank_count"] = report.rank_count;
  out["peak_rss_is_lower_bound"] = report.peak_rss_is_lower_bound;
  if (report.sample_bytes != 0) out["sample_bytes"] = report.sample_bytes;
  out["saw_heap"] = report.saw_heap;
  out["unwatched_programs"] = report.unwatched_programs;
  if (report.limit) out["limit"] = to_json(*report.limit);
  if (report.gate) out["gate"] = to_json(*report.gate);
  out["oom_kills"] = report.oom_kills;
  out["other_kills"] = report.other_kills;
  out["alarms"] = to_json(report.alarms);
  out["timeline"] = to_json(report.timeline);
  out["processes"] = to_json(report.processes);
  return out.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace memwatch::report
