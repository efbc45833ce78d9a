// `memwatch diff`.
#include <unistd.h>

#include "cli/commands.h"
#include "cli/report_file.h"
#include "report/compare/diff.h"
#include "report/formats/load_report.h"

namespace memwatch::cli {

using namespace report;

int show_diff(const std::string& old_path, const std::string& new_path, bool as_json) {
  std::vector<std::string> notes;
  const auto load = [&](const std::string& path, std::string_view which) {
    const Report report = load_report(path);
    if (!report.complete) {
      notes.push_back("the " + std::string(which) + " report is unfinished");
    } else if (!report.end.is_success()) {
      notes.push_back("the " + std::string(which) + " run failed: " + end_text(report.end));
    }
    return Profile(report);
  };
  const Profile old_profile = load(old_path, "old");
  const Profile new_profile = load(new_path, "new");
  Diff diff(old_profile, new_profile);
  diff.notes.insert(diff.notes.begin(), notes.begin(), notes.end());
  write_all(STDOUT_FILENO, as_json ? diff_json(diff) : diff_text(diff, read_options(environ)));
  return 0;
}

}  // namespace memwatch::cli
