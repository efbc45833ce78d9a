// The part of a report that comparisons need.
#pragma once

#include <map>

#include "naming/site_key.h"
#include "naming/site_sums.h"

namespace memwatch::report {

struct Profile {
  explicit Profile(const Report& report)
      : memory(report.memory),
        process_count(report.process_count),
        sampled(report.sample_bytes != 0) {
    for (std::size_t process = 0; process < report.processes.size(); ++process) {
      for (const Site& site : report.processes[process].sites)
        sites[site_key(site.space, site.frames)].add(site, process);
    }
  }

  Memory memory;
  std::uint64_t process_count;
  bool sampled;
  std::map<SiteKey, SiteSum> sites;  // Over every process.
};

}  // namespace memwatch::report
