#include "report/render/usage_text.h"

#include "ledger/wording.h"
#include "report/render/text_layout.h"
#include "report/text.h"

namespace memwatch::report {

std::string usage_lines(const Report& report) {
  std::string rows;
  std::string absent;
  for (const auto& [space, usage] : report.memory) {
    if (usage.all.allocations == 0) {
      absent += summary_line(to_text(space), "no allocations");
      continue;
    }
    TextBuffer<512> text;
    if (rows.empty()) ledger::write_usage_heading(text);
    ledger::write_usage_rows(text, to_text(space), usage);
    rows += text.view();
  }
  if (!report.processes[0].devices.watched) {
    absent += summary_line("cuda", "not watched: memwatch was built without the CUDA headers");
  } else if (!ledger::is_device(report.memory.rbegin()->first)) {
    absent += summary_line("cuda", "no CUDA allocations through the shared runtime's cudaMalloc");
  }
  return rows + absent;
}

std::vector<Space> spaces_with_site_tables(const Report& report) {
  std::vector<Space> spaces;
  for (const auto& [space, usage] : report.memory) spaces.push_back(space);
  return spaces;
}

}  // namespace memwatch::report
