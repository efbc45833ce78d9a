// The JSON form of each part of the model.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "model/report.h"

namespace memwatch::report {

using Json = nlohmann::ordered_json;

Json to_json(const Usage& usage);
Json to_json(const std::map<Space, SpaceUsage>& memory);
Json to_json(const std::shared_ptr<const Frame>& frame);
Json to_json(const Site& site);
Json without_frames(const Site& site);
Json to_json(const Event& event);
Json to_json(const Failure& failure);
Json to_json(const Devices& devices);
Json to_json(End end);
Json to_json(const Limit& limit);
Json to_json(const ResidentParts& parts);
Json to_json(const TimelinePoint& point);
Json to_json(const Alarm& alarm);
Json to_json(const Gate& gate);
Json to_json(const Phase& phase);

// These throw when a key is missing or has the wrong type.
std::map<Space, SpaceUsage> read_memory(const Json& json);
Space read_space(const std::string& name);
Stack read_stack(const Json& json);
End read_end(const Json& json);
Limit read_limit(const Json& json);
ResidentParts read_resident(const Json& json);
TimelinePoint read_point(const Json& json);
Alarm read_alarm(const Json& json);
Site read_site(const Json& json);
Event read_event(const Json& json);
Failure read_failure(const Json& json);
Devices read_devices(const Json& json);
Gate read_gate(const Json& json);
Phase read_phase(const Json& json);

template <class Element>
std::vector<Element> read_each(const Json& array, Element (*read)(const Json&)) {
  std::vector<Element> elements;
  for (const Json& element : array.get_ref<const Json::array_t&>())
    elements.push_back(read(element));
  return elements;
}

// The place of a name in its list.
template <class Enum>
Enum read_name(const Json& json, const auto& names) {
  const auto found = std::ranges::find(names, json.get<std::string>());
  if (found == names.end()) throw std::invalid_argument("unknown kind " + json.dump());
  return static_cast<Enum>(found - names.begin());
}

template <class Element>
Json to_json(const std::vector<Element>& elements) {
  Json out = Json::array();
  for (const Element& element : elements) out.push_back(to_json(element));
  return out;
}

}  // namespace memwatch::report
