// Pairs the call sites of two reports, though lines have moved between them.
#pragma once

#include <cstdint>
#include <vector>

#include "compare/profile.h"

namespace memwatch::report {

// Points into the two profiles.
struct SiteChange {
  const Site* old_site = nullptr;  // Null for a new site.
  const Site* new_site = nullptr;  // Null for one that is gone.

  [[nodiscard]] const Site& site() const { return new_site != nullptr ? *new_site : *old_site; }
  [[nodiscard]] SiteFigures before() const { return figures_of(old_site); }
  [[nodiscard]] SiteFigures after() const { return figures_of(new_site); }

  // How far a figure moved, in either direction.
  [[nodiscard]] std::uint64_t distance(std::uint64_t SiteFigures::* figure) const {
    return excess(after().*figure, before().*figure) + excess(before().*figure, after().*figure);
  }

 private:
  static SiteFigures figures_of(const Site* site) {
    return site == nullptr ? SiteFigures() : site->figures;
  }
};

// The sites whose figures differ, with the largest change in bytes held first.
std::vector<SiteChange> site_changes(const Profile& old_profile, const Profile& new_profile);

}  // namespace memwatch::report
