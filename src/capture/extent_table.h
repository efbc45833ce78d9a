// Lends out the ledger's Extent records. Lock-free.
#pragma once

#include <cstdint>

#include "capture/free_list.h"
#include "ledger/layout.h"
#include "ledger/writer.h"

namespace memwatch::capture {

using ExtentId = std::uint32_t;
inline constexpr ExtentId kNoExtent = 0;
inline constexpr unsigned kExtentBits = 24;
static_assert(ledger::kMaxBytes / sizeof(ledger::Extent) <= std::size_t{1} << kExtentBits);

class ExtentTable {
 public:
  void keep_in(ledger::Writer& writer) { writer_ = &writer; }

  // kNoExtent when there is no memory.
  ExtentId add(std::uintptr_t address, std::uint64_t bytes, ledger::SiteId site);
  void remove(ExtentId id);

  [[nodiscard]] ledger::Extent& get(ExtentId id) const {
    return *reinterpret_cast<ledger::Extent*>(writer_->at(id * sizeof(ledger::Extent)));
  }

 private:
  ledger::Extent* take();

  ledger::Writer* writer_ = nullptr;
  FreeList<ledger::Extent> unused_;
};

}  // namespace memwatch::capture
