#include <stdexcept>

#include "formats/json/json.h"
#include "formats/json/reader.h"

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
// it is parsed. Returns false for a damaged one, which stays in the tree to be refused from there:
// a schema number further on may be the better explanation.
bool read_ahead(Json& json, JsonReader::Store& store) {
  try {
    JsonReader(json, store).read<Site>(store.sites.emplace_back());
  } catch (const std::invalid_argument&) {
    return false;
  }
  json = Json::binary({}, store.sites.size() - 1);
  return true;
}

// Reports stored by 0.1.0 have the process of a limit only at the end of its name: "... in
// train[901]".
void migrate(std::optional<Limit>& limit) {
  if (!limit || limit->pid != 0 || limit->kind == Limit::kCgroup || !limit->name.ends_with(']'))
    return;
  const std::string& name = limit->name;
  std::from_chars(name.data() + (name.rfind('[') + 1), name.data() + name.size(), limit->pid);
}

}  // namespace

Stack read_stack(std::string_view text) {
  JsonReader::Store store;
  Stack frames;
  JsonReader(Json::parse(text), store).read(frames);
  return frames;
}

Report read_report(std::string_view text) {
  constexpr std::array<std::string_view, 4> kSitePath = {"processes", "", "sites", ""};
  refuse_early(text);
  JsonReader::Store store;
  bool is_sound = true;
  const Json json = parse_report_json(text, [&](std::span<const std::string> path, Json& value) {
    if (path.size() == 1 && path[0] == "schema") check_schema(value, text);
    if (!std::ranges::equal(path, kSitePath)) return;
    if (!is_sound) value = nullptr;
    is_sound = is_sound && read_ahead(value, store);
  });
  if (!json.contains("schema") || !json.contains("processes"))
    throw std::invalid_argument(kForeign);
  Report report;
  JsonReader(json, store).read(report);
  if (report.processes.empty() || !report.memory.contains(Space::kHeap))
    throw std::invalid_argument("it has no processes or no heap");
  migrate(report.limit);
  for (Alarm& alarm : report.alarms) migrate(alarm.limit);
  return report;
}

}  // namespace memwatch::report
