// Alarms, limits and other figures of memory pressure, to and from JSON.
#include "formats/json/json_parts.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

template <class Owner>
using Fields = std::initializer_list<std::pair<const char*, std::uint64_t Owner::*>>;

const Fields<ResidentParts> kResidentFields = {
    {"rss_bytes", &ResidentParts::rss_bytes},
    {"heap_bytes", &ResidentParts::heap_bytes},
    {"kept_by_malloc_bytes", &ResidentParts::kept_by_malloc_bytes},
    {"mapped_bytes", &ResidentParts::mapped_bytes},
    {"file_bytes", &ResidentParts::file_bytes},
    {"shared_bytes", &ResidentParts::shared_bytes},
    {"inherited_bytes", &ResidentParts::inherited_bytes},
    {"memwatch_bytes", &ResidentParts::memwatch_bytes},
    {"unexplained_bytes", &ResidentParts::unexplained_bytes},
};

const Fields<TimelinePoint> kPointFields = {
    {"heap_bytes", &TimelinePoint::heap_bytes},
    {"mapped_bytes", &TimelinePoint::mapped_bytes},
    {"device_bytes", &TimelinePoint::device_bytes},
    {"resident_bytes", &TimelinePoint::resident_bytes},
};

template <class Owner>
Json write_fields(Json out, const Owner& owner, Fields<Owner> fields) {
  for (const auto& [key, field] : fields) out[key] = owner.*field;
  return out;
}

template <class Owner>
Owner read_fields(const Json& json, Fields<Owner> fields) {
  Owner owner;
  for (const auto& [key, field] : fields) json.at(key).get_to(owner.*field);
  return owner;
}

Json holder_json(const Holder& holder) {
  Json out = {{"program", holder.program},
              {"weight_bytes", holder.weight},
              {"resident_bytes", holder.site.figures.resident_bytes},
              {"unchecked_bytes", holder.site.figures.unchecked_bytes}};
  out.update(to_json(holder.site));
  return out;
}

Holder read_holder(const Json& json) {
  Holder holder{json.at("program"), read_site(json), json.at("weight_bytes")};
  json.at("resident_bytes").get_to(holder.site.figures.resident_bytes);
  json.at("unchecked_bytes").get_to(holder.site.figures.unchecked_bytes);
  return holder;
}

Share read_share(const Json& json) {
  return {json.at("pid"), json.at("name"), json.at("bytes"), json.at("copied_bytes")};
}

}  // namespace

Json to_json(const ResidentParts& parts) { return write_fields({}, parts, kResidentFields); }
ResidentParts read_resident(const Json& json) { return read_fields(json, kResidentFields); }

Json to_json(const TimelinePoint& point) {
  return write_fields({{"seconds", point.seconds}}, point, kPointFields);
}

TimelinePoint read_point(const Json& json) {
  TimelinePoint point = read_fields(json, kPointFields);
  json.at("seconds").get_to(point.seconds);
  return point;
}

Json to_json(const Limit& limit) {
  return {{"kind", Limit::kNames[limit.kind]},
          {"name", limit.name},
          {"bytes", limit.bytes},
          {"used_bytes", limit.used_bytes},
          {"space", to_text(limit.space)}};
}

Limit read_limit(const Json& json) {
  return {read_name<Limit::Kind>(json.at("kind"), Limit::kNames),
          json.at("name"),
          std::max(json.at("bytes").get<std::uint64_t>(), std::uint64_t{1}),
          json.at("used_bytes"),
          0,
          space_named(json.at("space").get<std::string>()).value_or(Space::kHeap)};
}

Json to_json(const Alarm& alarm) {
  Json out = {{"kind", Alarm::kNames[alarm.kind]}, {"seconds", alarm.seconds}};
  if (alarm.kind == Alarm::kKill)
    out.update({{"pid", alarm.pid}, {"name", alarm.name}, {"end", to_json(alarm.end)}});
  if (!alarm.verdict.empty()) out["verdict"] = alarm.verdict;
  out["cause"] = alarm.cause;
  out["next"] = alarm.next;
  if (alarm.limit) out["limit"] = to_json(*alarm.limit);
  if (alarm.resident) out["resident"] = to_json(*alarm.resident);
  out["shares"] = Json::array();
  out["holders"] = Json::array();
  for (const Share& share : alarm.shares) {
    out["shares"].push_back({{"pid", share.pid},
                             {"name", share.name},
                             {"bytes", share.bytes},
                             {"copied_bytes", share.copied_bytes}});
  }
  for (const Holder& holder : alarm.holders) out["holders"].push_back(holder_json(holder));
  return out;
}

Alarm read_alarm(const Json& json) {
  Alarm alarm;
  alarm.kind = read_name<Alarm::Kind>(json.at("kind"), Alarm::kNames);
  alarm.seconds = json.at("seconds");
  alarm.pid = json.value("pid", 0);
  alarm.name = json.value("name", "");
  if (json.contains("end")) alarm.end = read_end(json["end"]);
  alarm.verdict = json.value("verdict", "");
  json.at("cause").get_to(alarm.cause);
  json.at("next").get_to(alarm.next);
  if (json.contains("limit")) alarm.limit = read_limit(json["limit"]);
  if (json.contains("resident")) alarm.resident = read_resident(json["resident"]);
  alarm.shares = read_each(json.at("shares"), read_share);
  alarm.holders = read_each(json.at("holders"), read_holder);
  return alarm;
}

}  // namespace memwatch::report
