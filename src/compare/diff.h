// `memwatch diff`: what changed from one report to another.
#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "compare/site_changes.h"

namespace memwatch::report {

struct Diff {
  struct Total {
    Space space;
    Usage before;
    Usage after;
  };

  // The sites point into the profiles.
  Diff(const Profile& old_profile, const Profile& new_profile);

  std::vector<Total> totals;  // Of the spaces whose figures differ.
  std::vector<SiteChange> sites;
  std::vector<std::string> notes;
};

std::string diff_text(const Diff& diff, const Options& options);
std::string diff_json(const Diff& diff);

}  // namespace memwatch::report
