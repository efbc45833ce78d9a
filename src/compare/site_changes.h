// Pairs the call sites of two reports, though lines have moved between them.
#pragma once

#include <cstdint>
#include <vector>

#include "compare/profile.h"

namespace memwatch::report {

// Points into the two profiles.
struct SiteChange {
  const Profile::Row* old_row = nullptr;  // Null for a new site.
  const Profile::Row* new_row = nullptr;  // Null for one that is gone.

  [[nodiscard]] const Profile::Row& row() const { return new_row != nullptr ? *new_row : *old_row; }
  [[nodiscard]] SiteFigures before() const { return figures_of(old_row); }
  [[nodiscard]] SiteFigures after() const { return figures_of(new_row); }

  // How far a figure moved, in either direction.
  [[nodiscard]] std::uint64_t distance(std::uint64_t SiteFigures::* figure) const {
    return excess(after().*figure, before().*figure) + excess(before().*figure, after().*figure);
  }

 private:
  static SiteFigures figures_of(const Profile::Row* row) {
    return row == nullptr ? SiteFigures() : row->figures;
  }
};

// The sites whose figures differ, with the largest change in bytes held first.
std::vector<SiteChange> site_changes(const Profile& old_profile, const Profile& new_profile);

}  // namespace memwatch::report
