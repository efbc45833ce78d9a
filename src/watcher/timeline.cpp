#include "watcher/timeline.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace memwatch::watcher {

void Timeline::add(const report::TimelinePoint& point) {
  constexpr std::size_t kMostPoints = 256;
  const auto step_of = [&](double seconds) { return std::floor(seconds / step_seconds_); };
  if (!points_.empty() && step_of(points_.back().seconds) == step_of(point.seconds)) {
    report::TimelinePoint& last = points_.back();
    last = {point.seconds, std::max(last.heap_bytes, point.heap_bytes),
            std::max(last.mapped_bytes, point.mapped_bytes),
            std::max(last.device_bytes, point.device_bytes),
            std::max(last.resident_bytes, point.resident_bytes)};
    return;
  }
  points_.push_back(point);
  if (points_.size() <= kMostPoints) return;
  step_seconds_ *= 2;
  for (const report::TimelinePoint& earlier : std::exchange(points_, {})) add(earlier);
}

}  // namespace memwatch::watcher
