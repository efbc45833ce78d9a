// Finds the sites whose live bytes only rise, from snapshots taken now and then.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "snapshot/snapshot.h"

namespace memwatch::report {

class Growth {
 public:
  void observe(const Snapshot& snapshot);
  void mark(Snapshot& snapshot) const;

 private:
  struct Track {
    std::uint64_t live_bytes = 0;
    std::uint32_t rises = 0;
    std::uint32_t latest_rise = 0;
    bool fell = false;
  };

  std::uint32_t observations_ = 0;
  std::unordered_map<SiteId, Track> tracks_;
};

}  // namespace memwatch::report
