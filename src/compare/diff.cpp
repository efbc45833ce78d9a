#include "compare/diff.h"

#include <set>
#include <tuple>

#include "formats/json/json_parts.h"
#include "model/text.h"
#include "naming/call_site.h"

namespace memwatch::report {
namespace {

auto compared(const Usage& usage) {
  return std::tuple(usage.peak_bytes, usage.live_bytes, usage.allocated_bytes, usage.allocations);
}

Json row_json(const Profile::Row* row) {
  return row == nullptr ? Json() : to_json(Site{row->space, row->figures, row->frames});
}

}  // namespace

Diff::Diff(const Profile& old_profile, const Profile& new_profile)
    : sites(site_changes(old_profile, new_profile)) {
  std::set<Space> spaces;
  for (const Profile* profile : {&old_profile, &new_profile}) {
    for (const auto& [space, usage] : profile->memory) spaces.insert(space);
  }
  for (const Space space : spaces) {
    const Total total{space, old_profile.usage_in(space), new_profile.usage_in(space)};
    if (compared(total.before) != compared(total.after)) totals.push_back(total);
  }
  if (old_profile.process_count != new_profile.process_count) {
    notes.push_back(fmt::format("the old run had {}, and the new one {}",
                                counted(old_profile.process_count, "process", "es"),
                                count_text(new_profile.process_count)));
  }
  if (old_profile.sampled || new_profile.sampled)
    notes.emplace_back("with MEMWATCH_SAMPLE, the figures of sites are estimates and vary by run");
}

std::string diff_json(const Diff& diff) {
  Json memory = Json::object();
  for (const auto& [space, before, after] : diff.totals)
    memory[to_text(space)] = {{"old", to_json(before)}, {"new", to_json(after)}};
  Json sites = Json::array();
  for (const SiteChange& change : diff.sites) {
    sites.push_back({{"name", call_site_name(change.row().frames)},
                     {"old", row_json(change.old_row)},
                     {"new", row_json(change.new_row)}});
  }
  const Json out = {
      {"memory", std::move(memory)}, {"notes", diff.notes}, {"sites", std::move(sites)}};
  return out.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace memwatch::report
