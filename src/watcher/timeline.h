// Memory over time, in a bounded number of points.
#pragma once

#include <vector>

#include "model/report.h"

namespace memwatch::watcher {

// When it is full, neighbours are merged and keep the higher figures, so no spike is lost.
class Timeline {
 public:
  void add(const report::TimelinePoint& point);
  [[nodiscard]] const std::vector<report::TimelinePoint>& points() const { return points_; }

 private:
  std::vector<report::TimelinePoint> points_;
  double step_seconds_ = 0.01;
};

}  // namespace memwatch::watcher
