// What the ledger holds about a CUDA device, beyond its blocks.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "ledger/layout.h"

namespace memwatch::ledger {

using DeviceUuid = std::array<std::uint8_t, 16>;

// The error number of both the driver and the runtime.
inline constexpr int kCudaOutOfMemory = 2;

// The library that holds PyTorch's CUDA allocator.
inline constexpr std::string_view kCacheModule = "libc10_cuda";

// PyTorch's caching allocator on one device.
struct CacheCounts {
  // As PyTorch last reported them.
  Relaxed<std::uint64_t> allocated_bytes;
  Relaxed<std::uint64_t> reports;
  // The segments that it has taken from CUDA.
  Relaxed<std::uint64_t> reserved_bytes;
  Relaxed<std::uint64_t> small_reserved_bytes;
  Relaxed<std::uint64_t> peak_reserved_bytes;
  Relaxed<std::uint64_t> retries;
  Relaxed<std::uint64_t> out_of_memory;
};

// A thread that loses the race to describe a device leaves a second record, with no counts.
struct DeviceRecord {
  static constexpr RecordKind kKind = RecordKind::kDevice;
  RecordHeader header;
  Space space;
  std::array<char, 64> name;
  DeviceUuid uuid;
  std::uint64_t total_bytes;  // 0 if unknown.

  Relaxed<Flag> used_pool;
  Relaxed<Flag> used_graph_memory;
  CacheCounts cache;
};

// A device at the moment of a failure.
struct DeviceFacts {
  // The tensors of one site, and their share of the unused bytes in the segments that they are in.
  struct Pin {
    Relaxed<SiteId> site;
    Relaxed<std::uint64_t> blocks;
    Relaxed<std::uint64_t> block_bytes;
    Relaxed<std::uint64_t> idle_bytes;
  };

  Relaxed<Flag> knows_free_bytes;
  Relaxed<std::uint64_t> free_bytes;
  Relaxed<std::uint64_t> pool_idle_bytes;
  Relaxed<std::uint64_t> graph_bytes;
  Relaxed<std::uint64_t> cache_allocated_bytes;
  Relaxed<std::uint64_t> cache_reserved_bytes;
  std::array<Pin, 12> pins;
};

}  // namespace memwatch::ledger
