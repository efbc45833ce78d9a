// The `mapped` space: anonymous memory that the program takes from the kernel itself.
#pragma once

#include <cstddef>

#include "record/range_table.h"
#include "record/recorder.h"

namespace memwatch::record {

// One system call that changes the address space. Construct it before the call.
class MappingChange {
 public:
  MappingChange();

  [[nodiscard]] static bool is_tracked(const void* address);

  // Both end whatever was mapped there before.
  static void mapped(Call call, const void* address, std::size_t bytes);
  void unmapped(const void* address, std::size_t bytes) const;

 private:
  RangeTable::Serial began_;
};

}  // namespace memwatch::record
