// Reading a ledger.
#include <unistd.h>

#include <vector>

#include "catch.h"
#include "snapshot/residency.h"

namespace memwatch::report {
namespace {

TEST_CASE("a block whose site is not in the snapshot is charged to no other site") {
  constexpr std::size_t kBlockBytes = 8 * kMiB;
  std::size_t bytes = 2 * ledger::kPageSize;
  const sys::Descriptor file(sys::create_memory_file("ledger", bytes, bytes));
  const Mapping ledger(file, bytes);
  const std::vector<char> block(kBlockBytes, 1);
  auto& extent = *new (ledger.data() + ledger::kPageSize) ledger::Extent{};
  extent.header.bytes = sizeof extent;
  extent.header.kind = ledger::Extent::kKind;
  extent.address.set(reinterpret_cast<std::uintptr_t>(block.data()));
  extent.bytes.set(kBlockBytes);
  extent.live_bytes = kBlockBytes;

  const Snapshot snapshot{{{Space::kHeap, {}}}, {{100, Space::kMapped, {}}}};
  const auto mapped_bytes = [&](SiteId site) {
    extent.site.set(site);
    return measure_residency(getpid(), LedgerView(file, 2), snapshot, false).parts.mapped_bytes;
  };
  CHECK(mapped_bytes(100) == kBlockBytes);
  CHECK(mapped_bytes(99) == 0);
}

}  // namespace
}  // namespace memwatch::report
