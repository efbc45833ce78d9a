// What stays the same of a call site from one report to another.
#pragma once

#include <string>

#include "model/site.h"

namespace memwatch::report {

// Neither text has an address or a folder in it, and only `place` has anything that a moved line or
// a rebuild changes. Sites with equal keys have one row in a summary.
struct SiteKey {
  std::string functions;  // The space, and the functions that name the site.
  std::string files;      // Their source files, or the module of one that has no name.
  std::string place;      // Their lines, or the offset of one that has no name.

  auto operator<=>(const SiteKey&) const = default;
};

SiteKey site_key(Space space, const Stack& stack);

}  // namespace memwatch::report
