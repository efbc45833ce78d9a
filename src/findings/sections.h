// The sections of a summary, which other findings and formats also use.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/options.h"
#include "compare/job.h"
#include "model/finding.h"
#include "naming/site_sums.h"

namespace memwatch::report {

// The totals of each space.
void add_usage(Finding& finding, const Report& report);

// Where the largest process's resident memory was, and then killed and heavy processes by
// themselves and the rest by program.
void add_processes(Finding& finding, const Report& report);

// A table for the host's memory and one for the GPU's; none for a run with no marks.
void add_phases(Finding& finding, const Report& report, const Options& options);

// Which rank the run is, or what became of those that it launched.
void add_ranks(Finding& finding, const Report& report);
// One part for each fate, the worst first: "ran out of memory: rank 2".
void add_fates(Finding& finding, const std::map<std::uint64_t, Fate>& fates);
// "rank 2" or "ranks 0-1, 3", cut short after `most` ranges.
std::string ranks_text(const std::vector<RankRange>& ranges, std::size_t most);

std::vector<Space> spaces_with_site_tables(const Report& report);
// The space that a reader wants first: the one that ran out, or else the fullest.
Space leading_space(const Report& report);
Space leading_host_space(const Report& report);

// The rows of one space's table of call sites, in any format.
class SiteRows {
 public:
  SiteRows(const Report& report, Space space);

  // Heaviest first.
  [[nodiscard]] const std::vector<ProgramSite>& all() const { return sites_; }
  [[nodiscard]] std::vector<const ProgramSite*> listed(std::size_t most,
                                                       std::uint64_t min_bytes) const;

  // The cells are its bytes at the peak, its share, its live bytes and its allocations.
  [[nodiscard]] Row row_of(const ProgramSite& site) const;
  // "(growing) [python x4]". Processes where the site held under half as much are not counted.
  [[nodiscard]] std::string remark_of(const ProgramSite& site) const;

 private:
  std::vector<ProgramSite> sites_;
  bool is_one_program_;
};

void add_site_table(Finding& finding, const Report& report, Space space, std::size_t most_rows,
                    std::uint64_t min_bytes);

}  // namespace memwatch::report
