// `memwatch diff`: what changed from one report to another.
#pragma once

#include <string>
#include <vector>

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

}  // namespace memwatch::report
