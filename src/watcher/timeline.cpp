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
    last.seconds = point.seconds;
    last.resident_bytes = std::max(last.resident_bytes, point.resident_bytes);
    std::ranges::transform(last.live_bytes, point.live_bytes, last.live_bytes.begin(),
                           std::ranges::max);
    return;
  }
  points_.push_back(point);
  if (points_.size() <= kMostPoints) return;
  step_seconds_ *= 2;
  for (const report::TimelinePoint& earlier : std::exchange(points_, {})) add(earlier);
}

}  // namespace memwatch::watcher
