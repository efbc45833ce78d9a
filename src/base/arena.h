// Private memory for the library's tables, taken from the kernel and never from malloc.
#pragma once

#include <atomic>
#include <type_traits>

#include "base/region.h"
#include "base/system.h"

namespace memwatch {

class Arena {
 public:
  // Zeroed, or null. No constructor runs, so pages stay untouched until they are used.
  template <class Object>
  Object* make(Need need = Need::kOrdinary, std::size_t extra_bytes = 0) {
    static_assert(std::is_trivially_destructible_v<Object> && sizeof(Object) <= kSegmentBytes / 4);
    const std::size_t lines = (sizeof(Object) + extra_bytes - 1) / arch::kCacheLine + 1;
    const auto offset = region_.take(lines * arch::kCacheLine, need);
    return offset ? reinterpret_cast<Object*>(region_.at(*offset)) : nullptr;
  }

  // The object in `slot`, made on first use. A thread that loses the race wastes its copy.
  template <class Object>
  Object* make_once(std::atomic<Object*>& slot, Need need = Need::kOrdinary) {
    // Pairs with the winner's exchange below, so an object is mapped before it is found.
    Object* existing = slot.load(std::memory_order_acquire);
    if (existing != nullptr) return existing;
    auto* made = make<Object>(need);
    return made == nullptr || slot.compare_exchange_strong(existing, made) ? made : existing;
  }

  void on_new_segment(void (*notify)(std::byte* segment)) { region_.source().on_map = notify; }

  void clear() { region_.clear(); }
  void abandon() { region_.abandon(); }

 private:
  struct Source {
    void (*on_map)(std::byte* segment);

    [[nodiscard]] std::byte* map(std::size_t /*index*/, std::byte* /*previous*/) const {
      std::byte* segment = sys::map_private(kSegmentBytes);
      if (segment == nullptr) return nullptr;
      // Tables are sparse, and a huge page would make all of one resident.
      sys::call(SYS_madvise, segment, kSegmentBytes, MADV_NOHUGEPAGE);
      if (on_map != nullptr) on_map(segment);
      return segment;
    }
    static void unmap(std::size_t /*index*/, std::byte* segment) {
      sys::unmap(segment, kSegmentBytes);
    }
  };

  // Enough side table for 512 GiB of small blocks.
  static constexpr std::size_t kMaxSegments = 64 * kGiB / kSegmentBytes;
  Region<Source, kMaxSegments> region_;
};

}  // namespace memwatch
