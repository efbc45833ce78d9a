#include "report/json.h"

#include <ctime>
#include <nlohmann/json.hpp>

#include "report/text.h"

namespace memwatch::report {
namespace {

using Json = nlohmann::ordered_json;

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
  out["offset"] = frame->offset;
  if (frame->inlined) out["inlined"] = true;
  return out;
}

Json to_json(const Site& site);
Json to_json(const Event& event);
Json to_json(const Failure& failure);
Json to_json(const Process& process);

template <class Element>
Json to_json(const std::vector<Element>& elements) {
  Json out = Json::array();
  for (const Element& element : elements) out.push_back(to_json(element));
  return out;
}

Json to_json(const Site& site) {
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
  out["frames"] = to_json(site.frames);
  return out;
}

Json to_json(const Event& event) {
  const ledger::Request& request = event.request;
  Json out = {{"call", event.call}, {"space", to_text(event.space)}, {"requested_bytes", request.bytes()}};
  if (request.count != 1) {
    out["elements"] = request.count;
    out["element_bytes"] = request.size;
  }
  if (request.alignment != 0) out["alignment"] = request.alignment;
  out["count"] = event.count;
  out["frames"] = to_json(event.frames);
  return out;
}

Json to_json(const Failure& failure) {
  Json out = to_json(static_cast<const Event&>(failure));
  out.update({{"error", failure.error},
              {"error_code", failure.error_code},
              {"error_text", failure.error_text},
              {"verdict", name_of(failure.diagnosis.verdict)},
              {"out_of_memory", failure.diagnosis.out_of_memory},
              {"cause", failure.diagnosis.cause},
              {"next", failure.diagnosis.next},
              {"retries", failure.retries},
              {"outcome", name_of(failure.outcome)},
              {"rss_bytes", failure.rss_bytes},
              {"memory", to_json(failure.memory)},
              {"holders", to_json(failure.holders)}});
  return out;
}

Json to_json(End end) {
  Json out = {{"kind", name_of(end.kind)}};
  if (end.kind == End::kExit) out["code"] = end.number;
  if (end.kind == End::kSignal) out["signal"] = end.number;
  return out;
}

Json to_json(const Process& process) {
  Json out = {{"pid", process.pid}, {"parent_pid", process.parent_pid}, {"name", process.name}, {"end", to_json(process.end)}};
  if (process.peak_rss_bytes != 0) out["peak_rss_bytes"] = process.peak_rss_bytes;
  out["memory"] = to_json(process.memory);
  out["failures"] = to_json(process.failures);
  out["large_allocations"] = to_json(process.large_allocations);
  out["sites"] = to_json(process.sites);
  return out;
}

std::string utc_text(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts));
  return text.data();
}

}  // namespace

std::string json_text(const Report& report) {
  Json peaks = Json::object();
  for (const auto& [space, usage] : report.memory) peaks[to_text(space)] = usage.all.peak_bytes;
  Json others = Json::array();
  for (const auto& [name, group] : report.other_processes) {
    others.push_back({{"name", name}, {"count", group.count}, {"failures", group.failures}, {"memory", to_json(group.memory)}});
  }
  Json out = {{"schema", kSchemaVersion},
              {"complete", report.complete},
              {"started_at", utc_text(report.started_at)},
              {"duration_seconds", report.duration.count()},
              {"host", report.host},
              {"rank", report.rank ? Json(*report.rank) : Json()},
              {"command", report.command},
              {"end", to_json(report.end)},
              {"process_count", report.process_count},
              {"cuda_watched", report.watches_cuda},
              {"peak_bytes", peaks},
              {"peak_rss_bytes", report.peak_rss_bytes},
              {"memory", to_json(report.memory)},
              {"notes", report.notes},
              {"other_processes", others}};
  out["processes"] = to_json(report.processes);
  return out.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace memwatch::report
