// The rows of a site table, whatever its format.
#pragma once

#include <string>
#include <vector>

#include "model/report.h"

namespace memwatch::report {

// One name in every process of one program.
struct SiteRow {
  std::string process;
  Stack frames;
  SiteFigures figures;
  std::uint64_t process_peak = 0;    // Of the process that `figures.bytes_at_peak` comes from.
  std::vector<std::uint64_t> peaks;  // The site's bytes at each process's peak.
  bool has_source = false;
};

// Heaviest first. Processes peak at different moments, so for a row the highest figure stands.
std::vector<SiteRow> site_rows(const Report& report, Space space);

bool is_one_program(const std::vector<SiteRow>& rows);

// "77%" or "<1%".
std::string share_text(std::uint64_t part, std::uint64_t whole);

// "(growing) [python x4]". Processes where the site held under half as much are not counted.
std::string remark_of(const SiteRow& row, bool one_program);

}  // namespace memwatch::report
