#include "snapshot/growth.h"

namespace memwatch::report {
namespace {

constexpr std::uint64_t kLeastTracked = 64 * kKiB;
constexpr std::uint32_t kLeastRises = 4;
// A site that stopped rising this many snapshots ago was only loading something.
constexpr std::uint32_t kRecent = 4;

// A leaking site also has blocks in passing, so a small dip is no fall.
bool is_fall(std::uint64_t before, std::uint64_t now) { return now < before - before / 16; }

}  // namespace

void Growth::observe(const Snapshot& snapshot) {
  ++observations_;
  for (const SiteTotal& site : snapshot.sites) {
    const std::uint64_t live = site.figures.live_bytes;
    if (live < kLeastTracked && !tracks_.contains(site.id)) continue;
    Track& track = tracks_[site.id];
    track.fell |= is_fall(track.live_bytes, live);
    if (live <= track.live_bytes) continue;
    track.live_bytes = live;
    track.latest_rise = observations_;
    ++track.rises;
  }
}

void Growth::mark(Snapshot& snapshot) const {
  for (SiteTotal& site : snapshot.sites) {
    const auto found = tracks_.find(site.id);
    if (found == tracks_.end()) continue;
    const Track& track = found->second;
    site.figures.growing = track.rises >= kLeastRises &&
                           observations_ - track.latest_rise < kRecent && !track.fell &&
                           !is_fall(track.live_bytes, site.figures.live_bytes);
  }
}

}  // namespace memwatch::report
