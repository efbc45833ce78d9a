// A saved report -> the model.
#include <ctime>
#include <stdexcept>

#include "report/render/json.h"
#include "report/render/json_parts.h"
#include "report/text.h"

namespace memwatch::report {
namespace {

// Reports nest 8 deep. The parser would follow any depth, and copying the result recurses.
constexpr int kDeepest = 64;

Json parse(std::string_view text) {
  if (trimmed(text).empty()) throw std::invalid_argument("it is empty");
  int depth = 0;
  bool in_string = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (character == '\\') ++index;
    if (character == '"') in_string = !in_string;
    if (in_string) continue;
    depth += static_cast<int>(character == '[' || character == '{') -
             static_cast<int>(character == ']' || character == '}');
    if (depth > kDeepest) throw std::invalid_argument("it nests too deeply to be a report");
  }
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    throw std::invalid_argument(error.byte > text.size()
                                    ? "it is cut short"
                                    : fmt::format("it is not JSON (at byte {})", error.byte));
  }
}

Process read_process(const Json& json) {
  Process process;
  json.at("pid").get_to(process.pid);
  json.at("parent_pid").get_to(process.parent_pid);
  json.at("name").get_to(process.name);
  if (json.contains("rank")) process.rank = json["rank"].get<std::uint32_t>();
  process.end = read_end(json.at("end"));
  process.unwatched_program = json.value("unwatched_program", "");
  process.inherited_bytes = json.value("inherited_bytes", std::uint64_t{0});
  process.peak_rss_bytes = json.value("peak_rss_bytes", std::uint64_t{0});
  if (json.contains("resident")) process.resident = read_resident(json["resident"]);
  process.memory = read_memory(json.at("memory"));
  process.sites = read_each(json.at("sites"), read_site);
  process.failures = read_each(json.at("failures"), read_failure);
  process.large_allocations = read_each(json.at("large_allocations"), read_event);
  process.devices = read_devices(json.at("cuda"));
  if (json.contains("phases")) process.phases.listed = read_each(json["phases"], read_phase);
  process.phases.unlisted = json.value("unlisted_phases", std::uint64_t{0});
  return process;
}

std::chrono::system_clock::time_point read_time(const Json& json) {
  std::tm parts{};
  strptime(json.get<std::string>().c_str(), "%FT%TZ", &parts);
  return std::chrono::system_clock::from_time_t(timegm(&parts));
}

Report read_schema_1(const Json& json) {
  Report report;
  json.at("complete").get_to(report.complete);
  report.started_at = read_time(json.at("started_at"));
  report.duration = std::chrono::duration<double>(json.at("duration_seconds").get<double>());
  json.at("host").get_to(report.host);
  if (!json.at("rank").is_null()) report.rank = json["rank"].get<std::uint64_t>();
  report.rank_count = json.value("rank_count", std::uint64_t{0});
  json.at("command").get_to(report.command);
  report.end = read_end(json.at("end"));
  json.at("process_count").get_to(report.process_count);
  json.at("peak_rss_bytes").get_to(report.peak_rss_bytes);
  json.at("peak_rss_is_lower_bound").get_to(report.peak_rss_is_lower_bound);
  json.at("saw_heap").get_to(report.saw_heap);
  report.memory = read_memory(json.at("memory"));
  json.at("notes").get_to(report.notes);
  json.at("unwatched_programs").get_to(report.unwatched_programs);
  for (const Json& group : json.at("other_processes")) {
    report.other_processes[group.at("name")] = {group.at("count"), group.at("failures"),
                                                read_memory(group.at("memory"))};
  }
  if (json.contains("limit")) report.limit = read_limit(json["limit"]);
  if (json.contains("gate")) report.gate = read_gate(json["gate"]);
  json.at("oom_kills").get_to(report.oom_kills);
  json.at("other_kills").get_to(report.other_kills);
  report.alarms = read_each(json.at("alarms"), read_alarm);
  report.timeline = read_each(json.at("timeline"), read_point);
  report.processes = read_each(json.at("processes"), read_process);
  if (report.processes.empty() || !report.memory.contains(Space::kHeap))
    throw std::invalid_argument("it has no processes or no heap");
  return report;
}

}  // namespace

End read_end(const Json& json) {
  return {read_name<End::Kind>(json.at("kind"), End::kNames),
          json.value("code", json.value("signal", 0))};
}

Report read_report(std::string_view text) {
  const Json json = parse(text);
  if (!json.contains("schema") || !json["schema"].is_number_integer() ||
      !json.contains("processes")) {
    throw std::invalid_argument("it is not a memwatch report");
  }
  if (json["schema"] != kSchemaVersion) {
    throw std::invalid_argument(fmt::format("it has schema {}, and this memwatch reads schema {}",
                                            json["schema"].dump(), kSchemaVersion));
  }
  try {
    return read_schema_1(json);
  } catch (const Json::exception& error) {
    // After the library's own tag, such as "[json.exception.out_of_range.403] ".
    const std::string_view message = error.what();
    throw std::invalid_argument(
        fmt::format("it is damaged: {}", message.substr(message.find("] ") + 2)));
  }
}

}  // namespace memwatch::report
