// Adding up call sites, within a process and over processes.
#pragma once

#include <string>
#include <vector>

#include "model/report.h"

namespace memwatch::report {

// Sites that count as one. It has the first one's frames, up to the last that names it.
// Processes peak at different moments, so bytes_at_peak is that of the heaviest process.
struct SiteSum : Site {
  struct Peak {
    std::size_t process;
    std::uint64_t bytes;
  };
  std::vector<Peak> peaks;  // Its bytes at each process's peak.

  // `process` is any number that tells processes apart. One's sites must come before the next's.
  void add(const Site& site, std::size_t process);
};

// One site for each space and name in one process, in the order of first appearance.
std::vector<Site> merge_by_name(const std::vector<Site>& sites);

// One name in every process of one program.
struct ProgramSite : SiteSum {
  std::string program;
  std::uint64_t process_peak = 0;  // Of the process that bytes_at_peak comes from.
};

// Heaviest first.
std::vector<ProgramSite> program_sites(const Report& report, Space space);

}  // namespace memwatch::report
