// A saved report -> the model.
#include <cstring>
#include <ctime>
#include <exception>
#include <stdexcept>

#include "formats/json/json.h"
#include "formats/json/parser.h"
#include "formats/json/site_reader.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

constexpr const char* kForeign = "it is not a memwatch report";

bool names_processes(std::string_view text) {
  return text.find("\"processes\"") != std::string_view::npos;
}

// Parsing a large file takes seconds, so what plainly is no whole report is refused first.
void refuse_early(std::string_view text) {
  constexpr std::size_t kParsedAtOnce = 8 * kMiB;
  text = trimmed(text);
  if (text.empty()) throw std::invalid_argument("it is empty");
  if (text.size() <= kParsedAtOnce) return;
  if (!names_processes(text)) throw std::invalid_argument(kForeign);
  if (!text.ends_with('}'))
    throw std::invalid_argument("it is cut short, or other text follows its end");
}

void check_schema(const Json& schema, std::string_view text) {
  if (schema == kSchemaVersion) return;
  if (!schema.is_number_unsigned() || schema == 0 || !names_processes(text))
    throw std::invalid_argument(kForeign);
  throw std::invalid_argument(
      fmt::format("it has schema {}, and this memwatch reads schema {}: use a newer one",
                  schema.dump(), kSchemaVersion));
}

// Sites are nearly all of a report, and ten times their size as a tree. So each is read as soon as
// it is parsed, and leaves only its number in the tree.
class SiteStore {
 public:
  void take(Json& site) {
    try {
      if (!error_) sites_.push_back(reader_.read(site));
    } catch (const std::exception&) {
      // A schema number further on may be the better explanation.
      error_ = std::current_exception();
    }
    site = sites_.size() - 1;
  }

  std::vector<Site> claim(const Json& numbers) {
    if (error_) std::rethrow_exception(error_);
    std::vector<Site> claimed;
    for (const Json& number : numbers.get_ref<const Json::array_t&>()) {
      if (next_ == sites_.size() || number != next_)
        throw std::invalid_argument("it is damaged: a site is not an object");
      claimed.push_back(std::move(sites_[next_++]));
    }
    return claimed;
  }

 private:
  SiteReader reader_;
  std::vector<Site> sites_;
  std::size_t next_ = 0;
  std::exception_ptr error_;
};

Process read_process(const Json& json, SiteStore& sites) {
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
  process.sites = sites.claim(json.at("sites"));
  process.failures = read_each(json.at("failures"), read_failure);
  process.large_allocations = read_each(json.at("large_allocations"), read_event);
  process.devices = read_devices(json.at("cuda"));
  if (json.contains("phases")) process.phases.listed = read_each(json["phases"], read_phase);
  process.phases.unlisted = json.value("unlisted_phases", std::uint64_t{0});
  return process;
}

std::chrono::system_clock::time_point read_time(const Json& json) {
  using std::chrono::system_clock;
  std::tm parts{};
  // Tools that know dates may write it back in any form of RFC 3339.
  const auto& text = json.get_ref<const std::string&>();
  const char* rest = strptime(text.c_str(), "%F", &parts);
  if (rest != nullptr) rest = strptime(rest + std::strspn(rest, "Tt "), "%T", &parts);
  if (rest != nullptr) strptime(rest + std::strspn(rest, ".0123456789"), "%z", &parts);
  const long offset = parts.tm_gmtoff;
  const std::time_t time = timegm(&parts) - offset;
  if (rest == nullptr || time < 0 ||
      time >= system_clock::to_time_t(system_clock::time_point::max()))
    throw std::invalid_argument("it is damaged: \"started_at\" is not a time");
  return system_clock::from_time_t(time);
}

Report read_schema_1(const Json& json, SiteStore& sites) {
  Report report;
  json.at("complete").get_to(report.complete);
  report.started_at = read_time(json.at("started_at"));
  report.duration = std::chrono::duration<double>(json.at("duration_seconds").get<double>());
  json.at("host").get_to(report.host);
  if (!json.at("rank").is_null()) report.rank = json["rank"].get<std::uint64_t>();
  report.rank_count = json.value("rank_count", std::uint64_t{0});
  report.sample_bytes = json.value("sample_bytes", std::uint64_t{0});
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
  for (const Json& process : json.at("processes").get_ref<const Json::array_t&>())
    report.processes.push_back(read_process(process, sites));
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
  constexpr std::array<std::string_view, 4> kSitePath = {"processes", "", "sites", ""};
  refuse_early(text);
  SiteStore sites;
  const Json json = parse_report_json(text, [&](std::span<const std::string> path, Json& value) {
    if (path.size() == 1 && path[0] == "schema") check_schema(value, text);
    if (std::ranges::equal(path, kSitePath)) sites.take(value);
  });
  if (!json.contains("schema") || !json.contains("processes"))
    throw std::invalid_argument(kForeign);
  try {
    return read_schema_1(json, sites);
  } catch (const Json::exception& error) {
    // After the library's own tag, such as "[json.exception.out_of_range.403] ".
    const std::string_view message = error.what();
    throw std::invalid_argument(
        fmt::format("it is damaged: {}", message.substr(message.find("] ") + 2)));
  }
}

}  // namespace memwatch::report
