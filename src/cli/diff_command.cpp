// `memwatch diff`.
#include <unistd.h>

#include <future>
#include <system_error>

#include "cli/commands.h"
#include "formats/json/json.h"
#include "formats/text/text.h"
#include "output/output_file.h"

namespace memwatch::cli {
namespace {

using namespace report;

struct Side {
  Profile profile;
  std::string caveat;  // Why its figures may be low.
};

Side load_side(const std::string& path, const std::string& which) {
  const Report report = load_report(path);
  Side side{Profile(report), {}};
  if (!report.complete) {
    side.caveat = "the " + which + " report is unfinished";
  } else if (!report.end.is_success()) {
    side.caveat = "the " + which + " run failed: " + end_text(report.end);
  }
  return side;
}

std::future<Side> start_loading(const std::string& path, const std::string& which) {
  try {
    return std::async(std::launch::async, load_side, path, which);
  } catch (const std::system_error&) {
    return std::async(std::launch::deferred, load_side, path, which);  // Threads are refused.
  }
}

}  // namespace

int show_diff(const std::string& old_path, const std::string& new_path, bool as_json) {
  // Reading takes most of the time.
  std::future loading = start_loading(new_path, "new");
  const Side old_side = load_side(old_path, "old");
  const Side new_side = loading.get();
  Diff diff(old_side.profile, new_side.profile);
  for (const Side* side : {&old_side, &new_side}) {
    if (!side->caveat.empty()) diff.notes.push_back(side->caveat);
  }
  watcher::write_all(STDOUT_FILENO, as_json ? json_text(diff)
                                            : text_of(diff_finding(diff, read_options(environ))));
  return 0;
}

}  // namespace memwatch::cli
