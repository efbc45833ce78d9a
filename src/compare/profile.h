// The part of a report that comparisons need.
#pragma once

#include <map>
#include <vector>

#include "model/report.h"
#include "naming/site_key.h"

namespace memwatch::report {

struct Profile {
  // One call site in every process. They peak at different moments, so the highest figure stands.
  struct Row {
    SiteKey key;
    Space space{};
    Stack frames;  // Up to the last one that names it.
    SiteFigures figures;
  };

  explicit Profile(const Report& report);

  [[nodiscard]] Usage usage_in(Space space) const;

  std::map<Space, SpaceUsage> memory;
  std::uint64_t process_count;
  bool sampled;
  std::vector<Row> rows;  // By key.
};

}  // namespace memwatch::report
