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

template <class Element>
Json to_json(const std::vector<Element>& elements) {
  Json out = Json::array();
  for (const Element& element : elements) out.push_back(to_json(element));
  return out;
}

}  // namespace memwatch::report
