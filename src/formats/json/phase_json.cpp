// A phase, to JSON and back.
#include "formats/json/json_parts.h"
#include "model/text.h"

namespace memwatch::report {

Json to_json(const Phase& phase) {
  Json out = {{"name", phase.name}, {"count", phase.count}};
  if (phase.is_last) out["last"] = true;
  Json& memory = out["memory"] = Json::object();
  for (const auto& [space, usage] : phase.memory) {
    memory[to_text(space)] = {{"peak_bytes", usage.peak_bytes},
                              {"rise_bytes", usage.rise_bytes},
                              {"kept_bytes", usage.kept_bytes}};
  }
  return out;
}

Phase read_phase(const Json& json) {
  Phase phase{json.at("name"), json.at("count"), json.value("last", false), {}};
  for (const auto& [name, usage] : json.at("memory").get_ref<const Json::object_t&>()) {
    phase.memory[read_space(name)] = {usage.at("peak_bytes"), usage.at("rise_bytes"),
                                      usage.at("kept_bytes")};
  }
  return phase;
}

}  // namespace memwatch::report
