#include <unistd.h>

#include <algorithm>

#include "cli/commands.h"
#include "formats/json/json.h"
#include "formats/text/text.h"
#include "output/output_file.h"

namespace memwatch::cli {

int merge_reports(const std::vector<std::string>& paths, bool as_json) {
  using namespace report;
  const Options options = read_options(environ);
  JobBuilder builder({[&](const Process& process, const Failure& failure) {
                        return failure_finding(process, failure, options);
                      },
                      [&](const Alarm& alarm) { return alarm_finding(alarm, options); }});
  for (const std::string& path : paths) {
    try {
      builder.add(path, load_report(path));
    } catch (const std::runtime_error& error) {
      builder.add_unreadable(path, error.what());
    }
  }
  const Job job = builder.finish();
  std::string text = as_json ? json_text(job) : text_of(job_finding(job, options));
  if (const auto& explanation = job.ranks[job.suspect].explanation; explanation && !as_json)
    text += '\n' + text_of(*explanation);
  watcher::write_all(STDOUT_FILENO, text);
  return std::ranges::count(job.left_out, LeftOut::kUnreadable, &LeftOut::reason) == 0 ? 0 : 1;
}

}  // namespace memwatch::cli
