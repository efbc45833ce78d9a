#include "snapshot/residency.h"

#include <algorithm>
#include <vector>

#include "kernel/files.h"
#include "kernel/page_map.h"

namespace memwatch::report {
namespace {

using ledger::Extent;

// glibc's heaps for other threads are aligned to this, and padded to it with inaccessible pages.
constexpr std::uint64_t kArenaBytes = 64 * kMiB;

std::uint64_t scaled(std::uint64_t bytes, double share) {
  return static_cast<std::uint64_t>(static_cast<double>(bytes) * share);
}

void for_each_live_extent(const LedgerView& view, const auto& visit) {
  view.for_each<Extent>([&](const Extent& extent, auto /*tail*/) {
    // Pairs with the release that publishes the extent, so its address and site are this block's.
    const std::uint64_t live = extent.live_bytes.load(std::memory_order_acquire);
    if (live != 0 && live >> arch::kAddressBits == 0) visit(extent, live);
  });
}

std::vector<Range> glibc_heaps(int pid) {
  std::vector<Range> heaps;
  const std::vector mappings = read_mappings(pid);
  for (std::size_t index = 0; index < mappings.size(); ++index) {
    const KernelMapping& mapping = mappings[index];
    const bool padded = index + 1 < mappings.size() && !mappings[index + 1].accessible &&
                        mappings[index + 1].start == mapping.start + mapping.bytes;
    const bool is_arena = mapping.label.empty() && mapping.start % kArenaBytes == 0 &&
                          (padded || mapping.bytes % kArenaBytes == 0);
    if (mapping.accessible && (is_arena || mapping.label == "[heap]"))
      heaps.push_back({mapping.start, mapping.bytes});
  }
  return heaps;
}

// The resident bytes that the ledger and the page tables account for.
struct Claims {
  std::uint64_t large_heap = 0;
  std::uint64_t listed_heap = 0;  // Requested, not resident.
  std::uint64_t mapped = 0;
  std::uint64_t tables = 0;
  std::uint64_t in_heaps = 0;  // Of malloc's own areas, less the large blocks in them.
};

Claims measure_blocks(int pid, const LedgerView& view, const Snapshot& snapshot,
                      Residency& residency) {
  Claims claims;
  const PageMap pages(pid);
  if (!pages) {
    claims.tables = Figures::at_least_zero(view.header().table_bytes.get());
    return claims;
  }
  const std::vector heaps = view.header().allocator == ledger::Allocator::kGlibc
                                ? glibc_heaps(pid)
                                : std::vector<Range>();
  std::uint64_t total = 1;
  for (const Range& heap : heaps) total += heap.bytes;
  for_each_live_extent(
      view, [&](const Extent& /*extent*/, std::uint64_t live) { total += std::min(live, kGiB); });
  // A few thousand reads in all, shared out by size.
  const auto share_of = [&](Range range, PageMap::Bit bit = PageMap::kPresent) {
    return pages.resident_share(range, std::min(range.bytes, kGiB) * 2048 / total + 4, bit);
  };

  for (const Range& heap : heaps) claims.in_heaps += scaled(heap.bytes, share_of(heap));
  for_each_live_extent(view, [&](const Extent& extent, std::uint64_t live) {
    const Range range{extent.address.get(), extent.bytes.get()};
    const SiteId site = extent.site.get();
    const std::uint64_t resident = std::min(
        live, scaled(range.bytes, share_of(range, site == ledger::kNoSite ? PageMap::kExclusive
                                                                          : PageMap::kPresent)));
    if (site == ledger::kNoSite) claims.tables += resident;
    // A block's site may be newer than the snapshot.
    const auto total_of_site = std::ranges::lower_bound(snapshot.sites, site, {}, &SiteTotal::id);
    if (total_of_site == snapshot.sites.end() || total_of_site->id != site) return;
    residency.blocks[extent.index] = {range.start, site,
                                      static_cast<double>(resident) / static_cast<double>(live)};
    (total_of_site->space == Space::kMapped ? claims.mapped : claims.large_heap) += resident;
    if (total_of_site->space == Space::kHeap) claims.listed_heap += live;
    if (std::ranges::any_of(heaps, [&](Range heap) { return heap.contains(range.start); })) {
      claims.in_heaps = excess(claims.in_heaps, resident);
    }
  });
  return claims;
}

// Each claim is met from what the kernel says there is, so the parts always add up.
ResidentParts reconcile(const std::string& status, const LedgerView& view, const Snapshot& snapshot,
                        const Claims& claims) {
  std::uint64_t anonymous = kibibytes_after(status, "RssAnon:");
  std::uint64_t shared = kibibytes_after(status, "RssShmem:");
  const auto take = [](std::uint64_t& pool, std::uint64_t wanted) {
    wanted = std::min(wanted, pool);
    pool -= wanted;
    return wanted;
  };
  ResidentParts parts;
  parts.file_bytes = kibibytes_after(status, "RssFile:");
  parts.rss_bytes = anonymous + shared + parts.file_bytes;
  parts.memwatch_bytes = take(anonymous, claims.tables) +
                         take(shared, view.header().page_count.get() * ledger::kPageSize);
  parts.heap_bytes = take(anonymous, claims.large_heap);
  parts.mapped_bytes = take(anonymous, claims.mapped);
  parts.mapped_bytes += take(shared, claims.mapped - parts.mapped_bytes);
  const std::uint64_t small =
      take(anonymous, excess(snapshot.memory.at(Space::kHeap).all.live_bytes, claims.listed_heap));
  parts.heap_bytes += small;
  parts.inherited_bytes = take(anonymous, view.header().inherited_bytes);
  // Other allocators' areas cannot be told from outside, but they keep no more than was once live.
  const std::uint64_t kept =
      view.header().allocator == ledger::Allocator::kOther
          ? excess(snapshot.memory.at(Space::kHeap).all.peak_bytes, parts.heap_bytes)
          : excess(claims.in_heaps, small);
  parts.kept_by_malloc_bytes = take(anonymous, kept);
  parts.shared_bytes = shared;
  parts.unexplained_bytes = anonymous;
  return parts;
}

}  // namespace

Residency measure_residency(int pid, const LedgerView& view, const Snapshot& snapshot,
                            bool shares_pages) {
  Residency residency;
  const std::string rollup = shares_pages ? read_process_file(pid, "smaps_rollup") : "";
  const Claims claims = measure_blocks(pid, view, snapshot, residency);
  // The status is read last, so that a process that died meanwhile gives nothing rather than half.
  residency.parts = reconcile(read_process_file(pid, "status"), view, snapshot, claims);
  residency.share_bytes =
      rollup.empty() ? residency.parts.rss_bytes : kibibytes_after(rollup, "Pss:");

  // A forked child's private pages, beyond the most that it has allocated itself, were its
  // parent's.
  std::uint64_t own = residency.parts.memwatch_bytes;
  for (const auto& [space, usage] : snapshot.memory)
    own += is_host(space) ? usage.all.peak_bytes : 0;
  if (view.header().forked != 0)
    residency.copied_bytes = excess(kibibytes_after(rollup, "Private_Dirty:"), own);
  return residency;
}

void Residency::estimate(const LedgerView& view, std::uint64_t rss_bytes,
                         Snapshot& snapshot) const {
  struct Sums {
    double shares = 0;
    std::uint64_t measured = 0;
    std::uint64_t listed = 0;
    std::uint64_t resident = 0;
    std::uint64_t newer = 0;
  };
  std::unordered_map<SiteId, Sums> sums;
  for (const auto& [index, block] : blocks) {
    sums[block.site].shares += block.resident_share;
    ++sums[block.site].measured;
  }
  for_each_live_extent(view, [&](const Extent& extent, std::uint64_t live) {
    Sums& sum = sums[extent.site.get()];
    const auto block = blocks.find(extent.index);
    const bool known = block != blocks.end() && block->second.address == extent.address.get() &&
                       block->second.site == extent.site.get();
    sum.listed += live;
    (known ? sum.resident : sum.newer) += known ? scaled(live, block->second.resident_share) : live;
  });
  std::uint64_t unlisted_in_all = snapshot.memory.at(Space::kHeap).all.live_bytes;
  for (const SiteTotal& site : snapshot.sites) {
    if (site.space == Space::kHeap && sums.contains(site.id))
      unlisted_in_all = excess(unlisted_in_all, sums[site.id].listed);
  }
  // The margin is for what a process has added since its RSS was read.
  const bool unlisted_fit = rss_bytes == 0 || unlisted_in_all <= rss_bytes + rss_bytes / 4;

  for (SiteTotal& site : snapshot.sites) {
    const auto found = sums.find(site.id);
    const Sums sum = found == sums.end() ? Sums() : found->second;
    SiteFigures& figures = site.figures;
    figures.resident_bytes = sum.resident;
    (unlisted_fit || site.space != Space::kHeap ? figures.resident_bytes
                                                : figures.unchecked_bytes) +=
        excess(figures.live_bytes, sum.listed);
    // A site's newer blocks are used as its older ones were.
    if (sum.measured == 0) {
      figures.unchecked_bytes += sum.newer;
    } else {
      figures.resident_bytes += scaled(sum.newer, sum.shares / static_cast<double>(sum.measured));
    }
  }
}

}  // namespace memwatch::report
