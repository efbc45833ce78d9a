// What a process's ledger says about its use of CUDA, beyond the totals.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/site.h"
#include "snapshot/ledger_file.h"

namespace memwatch::report {

// PyTorch's caching allocator on one device.
struct Cache {
  bool sees_tensors = false;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t reserved_bytes = 0;
  std::uint64_t small_reserved_bytes = 0;
  std::uint64_t peak_reserved_bytes = 0;
  std::uint64_t retries = 0;  // Refusals that it recovered from by itself.
  std::uint64_t out_of_memory = 0;

  [[nodiscard]] std::uint64_t large_reserved_bytes() const {
    return Figures::at_least_zero(reserved_bytes - small_reserved_bytes);
  }
};

// Name, UUID and size are empty where the driver gave none.
struct Device {
  Space space{};
  std::string name;
  std::string uuid;
  std::uint64_t total_bytes = 0;
  std::optional<Cache> cache;
};

struct Devices {
  bool watched = false;
  bool built_in = false;  // Whether this build could have watched.
  std::vector<std::string> notes;
  std::vector<Device> used;
  std::map<Space, std::uint64_t> total_bytes;  // Of those whose size is known.

  [[nodiscard]] const Device* find(Space space) const;
};

Devices read_devices(const LedgerView& view);

}  // namespace memwatch::report
