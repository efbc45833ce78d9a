#include "compare/profile.h"

#include <algorithm>

#include "naming/call_site.h"

namespace memwatch::report {

Profile::Profile(const Report& report)
    : memory(report.memory),
      process_count(report.process_count),
      sampled(report.sample_bytes != 0) {
  struct Part {
    SiteKey key;
    const Process* process;
    const Site* site;
  };
  std::vector<Part> parts;
  for (const Process& process : report.processes) {
    for (const Site& site : process.sites)
      parts.push_back({site_key(site.space, site.frames), &process, &site});
  }
  // Stable, so that the parts of one process stay together.
  std::ranges::stable_sort(parts, {}, &Part::key);

  const Process* process = nullptr;
  std::uint64_t in_process = 0;
  for (Part& part : parts) {
    const Site& site = *part.site;
    if (rows.empty() || rows.back().key != part.key) {
      Stack frames = site.frames;
      if (!frames.empty()) frames.resize(naming_frames(frames).back() + 1);
      rows.push_back({std::move(part.key), site.space, std::move(frames), {}});
      process = nullptr;
    }
    in_process = (part.process == process ? in_process : 0) + site.figures.bytes_at_peak;
    process = part.process;
    SiteFigures& figures = rows.back().figures;
    const std::uint64_t highest = std::max(figures.bytes_at_peak, in_process);
    figures += site.figures;
    figures.bytes_at_peak = highest;
  }
}

Usage Profile::usage_in(Space space) const {
  const auto usage = memory.find(space);
  return usage == memory.end() ? Usage() : usage->second.all;
}

}  // namespace memwatch::report
