#include "naming/site_sums.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "model/text.h"
#include "naming/call_site.h"

namespace memwatch::report {

void SiteSum::add(const Site& site, std::size_t process) {
  if (peaks.empty()) {
    const std::size_t kept = site.frames.empty() ? 0 : naming_frames(site.frames).back() + 1;
    space = site.space;
    frames.assign(site.frames.begin(), site.frames.begin() + kept);
    figures.growing = site.figures.growing;
    stacks = 0;
  }
  if (peaks.empty() || peaks.back().process != process) peaks.push_back({process, 0});
  peaks.back().bytes += site.figures.bytes_at_peak;
  const std::uint64_t highest = std::max(figures.bytes_at_peak, peaks.back().bytes);
  figures += site.figures;
  figures.bytes_at_peak = highest;
  stacks += site.stacks;
  partial |= site.partial;
}

std::vector<Site> merge_by_name(const std::vector<Site>& sites) {
  std::vector<SiteSum> sums;
  std::unordered_map<std::string, std::size_t> places;
  for (const Site& site : sites) {
    const auto [place, is_new] =
        places.try_emplace(to_text(site.space) + call_site_name(site.frames), sums.size());
    (is_new ? sums.emplace_back() : sums[place->second]).add(site, 0);
  }
  return {std::make_move_iterator(sums.begin()), std::make_move_iterator(sums.end())};
}

std::vector<ProgramSite> program_sites(const Report& report, Space space) {
  std::map<std::pair<std::string, std::string>, ProgramSite> by_name;
  for (std::size_t index = 0; index < report.processes.size(); ++index) {
    const Process& process = report.processes[index];
    for (const Site& site : merge_by_name(process.sites)) {
      if (site.space != space) continue;
      ProgramSite& sum = by_name[{process.name, call_site_name(site.frames)}];
      if (site.figures.bytes_at_peak >= sum.figures.bytes_at_peak)
        sum.process_peak = usage_in(process.memory, space).peak_bytes;
      sum.program = process.name;
      sum.add(site, index);
    }
  }
  std::vector<ProgramSite> sums;
  for (auto& [key, sum] : by_name) sums.push_back(std::move(sum));
  sort_by_weight(sums);
  return sums;
}

}  // namespace memwatch::report
