#include "capture/rule_cache.h"

#include <algorithm>
#include <span>

#include "base/system.h"

namespace memwatch::capture {
namespace {

// 8 KiB, growing fourfold to 8 MiB.
constexpr unsigned kFirstShift = 64 - 7;
constexpr unsigned kLastShift = 64 - 17;

}  // namespace

void RuleCache::Table::put(std::uintptr_t address, std::uint64_t rule, std::uint64_t victim) const {
  Bucket& bucket = bucket_for(address);
  auto* entry = std::ranges::find_if(bucket, [&](const Entry& candidate) {
    const std::uint64_t held = candidate.rule.get();
    return held == 0 || candidate.address_with(held) == address;
  });
  if (entry == bucket.end()) entry = &bucket[victim % bucket.size()];
  entry->rule.set(rule);
  entry->sealed_address.set(address ^ (rule * kHashMultiplier));
}

void RuleCache::insert(std::uintptr_t address, UnwindRule rule) {
  // Evicted rules come back as insertions, so a table that thrashes grows too.
  const std::uint64_t insertions = insertions_.add(1);
  Table table{table_.load(std::memory_order_acquire)};
  if (table.bits == 0 || (insertions > table.size() * 3 / 2 && table.shift() > kLastShift)) {
    table = grow(table);
  }
  if (table.bits != 0) table.put(address, std::bit_cast<std::uint64_t>(rule), insertions);
}

// The old table stays mapped, since other threads may be reading it.
RuleCache::Table RuleCache::grow(Table old) {
  Table bigger{old.bits == 0 ? kFirstShift : old.shift() - 2};
  const std::size_t bytes = bigger.size() * sizeof(Bucket);
  std::byte* memory = sys::map_private(bytes);
  if (memory == nullptr) return old;
  bigger.bits += reinterpret_cast<std::uintptr_t>(memory);

  for (const Bucket& bucket : std::span(old.buckets(), old.bits == 0 ? 0 : old.size())) {
    for (const Entry& entry : bucket) {
      const std::uint64_t rule = entry.rule.get();
      if (rule != 0) bigger.put(entry.address_with(rule), rule, 0);
    }
  }
  if (table_.compare_exchange_strong(old.bits, bigger.bits)) return bigger;
  sys::unmap(memory, bytes);
  return old;
}

}  // namespace memwatch::capture
