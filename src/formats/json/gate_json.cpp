// The gate's result, to JSON and back.
#include "formats/json/json_parts.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

Culprit read_culprit(const Json& json) {
  return {read_space(json.at("space")), read_stack(json.at("frames")), json.at("value"),
          json.value("baseline", std::uint64_t{0})};
}

GateCheck read_check(const Json& json) {
  GateCheck check;
  check.measure = read_name<GateCheck::Measure>(json.at("measure"), GateCheck::kNames);
  check.space = read_space(json.value("space", "heap"));
  json.at("value").get_to(check.value);
  json.at("allowed").get_to(check.allowed);
  if (json.contains("baseline")) check.baseline = json["baseline"].get<std::uint64_t>();
  check.sites = read_each(json.at("sites"), read_culprit);
  return check;
}

Json check_json(const GateCheck& check) {
  Json out = {{"measure", GateCheck::kNames[check.measure]}};
  if (check.measure != GateCheck::kRss) out["space"] = to_text(check.space);
  out["passed"] = check.passed();
  out["value"] = check.value;
  out["allowed"] = check.allowed;
  if (check.baseline) out["baseline"] = *check.baseline;
  Json& sites = out["sites"] = Json::array();
  for (const Culprit& culprit : check.sites) {
    Json site = {{"space", to_text(culprit.space)}, {"value", culprit.value}};
    if (check.baseline) site["baseline"] = culprit.baseline;
    site["frames"] = to_json(culprit.frames);
    sites.push_back(std::move(site));
  }
  return out;
}

}  // namespace

Json to_json(const Gate& gate) {
  Json out = {{"passed", gate.passed()}, {"unchecked", gate.unchecked}, {"notes", gate.notes}};
  if (gate.exit_code) out["exit_code"] = *gate.exit_code;
  Json& checks = out["checks"] = Json::array();
  for (const GateCheck& check : gate.checks) checks.push_back(check_json(check));
  return out;
}

Gate read_gate(const Json& json) {
  Gate gate;
  gate.checks = read_each(json.at("checks"), read_check);
  json.at("unchecked").get_to(gate.unchecked);
  json.at("notes").get_to(gate.notes);
  if (json.contains("exit_code")) gate.exit_code = json["exit_code"].get<int>();
  return gate;
}

}  // namespace memwatch::report
