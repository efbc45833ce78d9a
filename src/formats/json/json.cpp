#include "formats/json/json.h"

#include <ctime>
#include <unordered_map>

#include "formats/json/json_parts.h"
#include "model/text.h"

namespace memwatch::report {

Json to_json(End end) {
  Json out = {{"kind", End::kNames[end.kind]}};
  if (end.kind == End::kExit) out["code"] = end.number;
  if (end.kind == End::kSignal || end.kind == End::kOomKill) out["signal"] = end.number;
  return out;
}

namespace {

Json without_sites(const Process& process) {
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
  return out;
}

std::string dumped(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Appends the object with one more member, an array whose elements `append` writes.
void append_with_array(std::string& text, const Json& object, std::string_view key,
                       const auto& elements, const auto& append) {
  text += dumped(object);
  text.back() = ',';
  text += fmt::format("\"{}\":[", key);
  for (const auto& element : elements) {
    if (&element != &elements.front()) text += ',';
    append(element);
  }
  text += "]}";
}

// Stacks are nearly all of a report, and as a tree they would take several times its size from a
// job that may be short of memory. So each distinct frame is made into text once.
std::string with_processes(const Json& run, const std::vector<Process>& processes) {
  std::string text;
  std::unordered_map<const Frame*, std::string> frame_texts;
  const auto append_frame = [&](const std::shared_ptr<const Frame>& frame) {
    std::string& frame_text = frame_texts[frame.get()];
    if (frame_text.empty()) frame_text = dumped(to_json(frame));
    text += frame_text;
  };
  const auto append_site = [&](const Site& site) {
    append_with_array(text, without_frames(site), "frames", site.frames, append_frame);
  };
  append_with_array(text, run, "processes", processes, [&](const Process& process) {
    append_with_array(text, without_sites(process), "sites", process.sites, append_site);
  });
  text += '\n';
  return text;
}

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
  return with_processes(out, report.processes);
}

}  // namespace memwatch::report
