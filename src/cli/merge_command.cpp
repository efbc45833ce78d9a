#include <unistd.h>

#include <algorithm>

#include "cli/commands.h"
#include "compare/job.h"
#include "output/output_file.h"

namespace memwatch::cli {

int merge_reports(const std::vector<std::string>& paths, bool as_json) {
  using namespace report;
  const Options options = read_options(environ);
  JobBuilder builder(options);
  for (const std::string& path : paths) builder.add_file(path);
  const Job job = builder.finish();
  watcher::write_all(STDOUT_FILENO, as_json ? job_json(job) : job_text(job, options));
  return std::ranges::count(job.left_out, LeftOut::kUnreadable, &LeftOut::reason) == 0 ? 0 : 1;
}

}  // namespace memwatch::cli
