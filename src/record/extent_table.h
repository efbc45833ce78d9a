// Lends out the ledger's Extent records. Lock-free.
#pragma once

#include <atomic>
#include <cstdint>

#include "ledger/layout.h"
#include "ledger/writer.h"

namespace memwatch::record {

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
  ExtentId take();
  void push(ExtentId id);

  ledger::Writer* writer_ = nullptr;
  // A stack of ids, as in FreeList. The links are in the ledger, which the program may have written
  // over, so they are numbers that can be checked. The exchange in push pairs with the loads in
  // take, which therefore sees the link, and the record as its last user left it.
  std::atomic<std::uint64_t> unused_{0};
  ledger::Relaxed<ExtentId> end_{};  // Every id below is in a page of the ledger.
};

}  // namespace memwatch::record
