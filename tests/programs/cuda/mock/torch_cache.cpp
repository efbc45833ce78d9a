// The least of a caching allocator that behaves as PyTorch's does, for the quick tests. Without
// REPORTS it is one from a PyTorch that memwatch does not know.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "torch_cache.h"

namespace {

struct Segment {
  std::size_t bytes;
  std::size_t filled = 0;
  std::size_t live = 0;
};

std::map<char*, Segment> segments;
std::size_t allocated = 0;
std::size_t reserved = 0;

void report([[maybe_unused]] void* address, std::int64_t change) {
  allocated += change;
#ifdef REPORTS
  c10::reportMemoryUsageToProfiler(address, change, allocated, reserved, {1, 0});
#endif
}

bool add_segment(std::size_t bytes, std::size_t cap) {
  void* address = nullptr;
  if (reserved + bytes > cap || cudaMalloc(&address, bytes) != cudaSuccess) return false;
  segments[static_cast<char*>(address)] = {bytes};
  reserved += bytes;
  return true;
}

void empty_cache() {
  std::erase_if(segments, [](const auto& entry) {
    if (entry.second.live != 0) return false;
    reserved -= entry.second.bytes;
    return cudaFree(entry.first) == cudaSuccess;
  });
}

}  // namespace

void* cache_allocate(std::size_t bytes, std::size_t cap) {
  const auto fits = [&](auto& entry) { return entry.second.filled + bytes <= entry.second.bytes; };
  if (std::ranges::none_of(segments, fits) && !add_segment(bytes, cap)) {
    empty_cache();
    if (!add_segment(bytes, cap)) {
#ifdef REPORTS
      if (std::getenv("MOCK_TORCH_THROWS") != nullptr) return nullptr;
      c10::reportOutOfMemoryToProfiler(static_cast<std::int64_t>(bytes), allocated, reserved,
                                       {1, 0});
#endif
      return nullptr;
    }
  }
  auto& [start, segment] = *std::ranges::find_if(segments, fits);
  char* address = start + segment.filled;
  segment.filled += bytes;
  segment.live += bytes;
  report(address, static_cast<std::int64_t>(bytes));
  return address;
}

void cache_free(void* address, std::size_t bytes) {
  Segment& segment = std::prev(segments.upper_bound(static_cast<char*>(address)))->second;
  segment.live -= bytes;
  if (segment.live == 0) segment.filled = 0;
  report(address, -static_cast<std::int64_t>(bytes));
}
