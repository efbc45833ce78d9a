#include "formats/json/json_parts.h"
#include "model/text.h"

namespace memwatch::report {

Json to_json(const Usage& usage) {
  return {{"live_bytes", usage.live_bytes},           {"peak_bytes", usage.peak_bytes},
          {"allocated_bytes", usage.allocated_bytes}, {"freed_bytes", usage.freed_bytes},
          {"allocations", usage.allocations},         {"frees", usage.frees}};
}

Json to_json(const std::map<Space, SpaceUsage>& memory) {
  Json spaces = Json::object();
  for (const auto& [space, usage] : memory) {
    Json& entry = spaces[to_text(space)] = to_json(usage.all);
    entry["large"] = to_json(usage.large);
    entry["small"] = to_json(usage.small);
  }
  return spaces;
}

Json to_json(const std::shared_ptr<const Frame>& frame) {
  Json out = Json::object();
  if (!frame->function.empty()) out["function"] = frame->function;
  if (!frame->path.empty()) out["file"] = base_name(frame->path);
  if (frame->line != 0) out["line"] = frame->line;
  if (!frame->path.empty()) out["path"] = frame->path;
  if (!frame->module.empty()) out["module"] = frame->module;
  if (frame->python) {
    out["language"] = "python";
  } else {
    out["offset"] = frame->offset;
  }
  if (!frame->imports.empty()) out["imports"] = frame->imports;
  if (frame->interpreter) out["interpreter"] = true;
  if (frame->inlined) out["inlined"] = true;
  return out;
}

Json without_frames(const Site& site) {
  const SiteFigures& figures = site.figures;
  Json out = {{"space", to_text(site.space)},
              {"live_bytes", figures.live_bytes},
              {"bytes_at_peak", figures.bytes_at_peak},
              {"allocated_bytes", figures.allocated_bytes},
              {"freed_bytes", figures.freed_bytes},
              {"allocations", figures.allocations},
              {"frees", figures.frees},
              {"largest_bytes", figures.largest_bytes}};
  if (site.stacks > 1 && !site.frames.empty()) out["stacks"] = site.stacks;
  if (site.partial && !site.frames.empty()) out["partial"] = true;
  if (figures.growing) out["growing"] = true;
  if (figures.estimated) out["estimated"] = true;
  return out;
}

Json to_json(const Site& site) {
  Json out = without_frames(site);
  out["frames"] = to_json(site.frames);
  return out;
}

}  // namespace memwatch::report
