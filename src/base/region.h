// Lock-free allocation from memory that is mapped a segment at a time and never reused.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/assertion.h"
#include "base/system.h"
#include "base/units.h"

namespace memwatch {

// An urgent need, such as recording a failure, may use memory that ordinary ones must leave.
enum class Need : bool { kOrdinary, kUrgent };

inline constexpr std::size_t kSegmentBytes = kMiB;

// Each segment is mapped while the one before it is still in use. When the program runs into
// `ulimit -v`, that spare covers its last blocks and the failure that follows.
//
// Source maps and unmaps segments: map(index, previous segment or null) and unmap(index, segment).
template <class Source, std::size_t MaxSegments>
class Region {
 public:
  // The offset of `bytes` of zeroed memory within one segment.
  std::optional<std::size_t> take(std::size_t bytes, Need need) {
    MEMWATCH_ASSERT(bytes <= kSegmentBytes);
    constexpr std::size_t kUrgentReserve = 256 * kKiB;
    std::size_t used = used_.load(std::memory_order_relaxed);
    for (;;) {
      const bool fits = used % kSegmentBytes + bytes <= kSegmentBytes;
      const std::size_t start = fits ? used : (used / kSegmentBytes + 1) * kSegmentBytes;
      const std::size_t segment = start / kSegmentBytes;
      if (!map_segment(segment)) return std::nullopt;
      const bool near_end = start % kSegmentBytes + bytes + kUrgentReserve > kSegmentBytes;
      const bool wants_spare = segment > 0 || start + bytes > kSegmentBytes / 2;
      if (wants_spare && !map_segment(segment + 1) && near_end && need == Need::kOrdinary) {
        return std::nullopt;
      }
      if (used_.compare_exchange_weak(used, start + bytes, std::memory_order_relaxed)) return start;
    }
  }

  // Null where no segment is mapped.
  [[nodiscard]] std::byte* at(std::size_t offset) const {
    if (offset / kSegmentBytes >= MaxSegments) return nullptr;
    std::byte* segment = segments_[offset / kSegmentBytes].load(std::memory_order_acquire);
    return segment == nullptr ? nullptr : segment + offset % kSegmentBytes;
  }

  // Unmaps everything. No other thread may be using the region.
  void clear() {
    for (std::size_t index = 0; index < MaxSegments; ++index) {
      std::byte* segment = segments_[index].exchange(nullptr);
      if (segment == nullptr) break;
      source_.unmap(index, segment);
    }
    used_.store(0);
  }

  // Starts again empty, leaving the memory mapped for whoever still points into it.
  void abandon() {
    for (auto& segment : segments_) {
      if (segment.exchange(nullptr) == nullptr) break;
    }
    used_.store(0);
  }

  Source& source() { return source_; }

 private:
  bool map_segment(std::size_t index) {
    if (index >= MaxSegments) return false;
    if (segments_[index].load(std::memory_order_acquire) != nullptr) return true;
    std::byte* previous = index == 0 ? nullptr : at((index - 1) * kSegmentBytes);
    std::byte* segment = source_.map(index, previous);
    if (segment == nullptr) return false;
    std::byte* none = nullptr;
    if (!segments_[index].compare_exchange_strong(none, segment)) source_.unmap(index, segment);
    return true;
  }

  Source source_{};
  // Relaxed, since it only divides the offsets: the memory is fresh, and has no earlier user.
  std::atomic<std::size_t> used_{0};
  // Acquire loads pair with the exchange in map_segment, so no thread uses a segment before it is
  // mapped and the source has finished with it.
  std::array<std::atomic<std::byte*>, MaxSegments> segments_{};
};

}  // namespace memwatch
