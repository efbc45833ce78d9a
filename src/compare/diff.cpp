#include "compare/diff.h"

#include <set>
#include <tuple>

#include "model/text.h"

namespace memwatch::report {
namespace {

auto compared(const Usage& usage) {
  return std::tuple(usage.peak_bytes, usage.live_bytes, usage.allocated_bytes, usage.allocations);
}

}  // namespace

Diff::Diff(const Profile& old_profile, const Profile& new_profile)
    : sites(site_changes(old_profile, new_profile)) {
  std::set<Space> spaces;
  for (const Profile* profile : {&old_profile, &new_profile}) {
    for (const auto& [space, usage] : profile->memory) spaces.insert(space);
  }
  for (const Space space : spaces) {
    const Total total{space, usage_in(old_profile.memory, space),
                      usage_in(new_profile.memory, space)};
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

}  // namespace memwatch::report
