// The JSON form of each part of the model.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "report/model.h"

namespace memwatch::report {

using Json = nlohmann::ordered_json;

Json to_json(const Usage& usage);
Json to_json(const std::map<Space, SpaceUsage>& memory);
Json to_json(const std::shared_ptr<const Frame>& frame);
Json to_json(const Site& site);
Json to_json(const Event& event);
Json to_json(const Failure& failure);
Json to_json(const Devices& devices);
Json to_json(End end);
Json to_json(const Process& process);

// These throw when a key is missing or has the wrong type.
std::map<Space, SpaceUsage> read_memory(const Json& json);
Stack read_stack(const Json& json);
Site read_site(const Json& json);
Event read_event(const Json& json);
Failure read_failure(const Json& json);
Devices read_devices(const Json& json);

template <class Element>
Json to_json(const std::vector<Element>& elements) {
  Json out = Json::array();
  for (const Element& element : elements) out.push_back(to_json(element));
  return out;
}

}  // namespace memwatch::report
