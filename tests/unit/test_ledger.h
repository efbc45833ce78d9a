// A ledger in this process, read back as the watcher reads one, and a model to compare it with.
#pragma once

#include <map>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "ledger/reader.h"
#include "record/block_table.h"
#include "record/event_table.h"
#include "record/free_list.h"
#include "record/range_table.h"
#include "record/site_table.h"
#include "record/tally.h"
#include "unwind/rule_cache.h"

namespace memwatch::test {

using namespace ledger;
using namespace record;
using namespace unwind;
using Random = std::mt19937_64;

static_assert(MEMWATCH_ASSERTIONS != 0, "these tests also check the tables' own assertions");

class TestLedger {
 public:
  explicit TestLedger(int threads = 1) {
    writer_->open();
    context.writer = writer_.get();
    context.arena = arena_.get();
    context.header = writer_->header();
    context.thread_count.set(threads);
  }
  TestLedger(const TestLedger&) = delete;
  TestLedger& operator=(const TestLedger&) = delete;
  ~TestLedger() {
    writer_->close();
    arena_->clear();
  }

  void allocate(Tally& tally, Space space, Block block) {
    if (is_plain(space, block) && tally.try_count_allocation(heap(), block.site, block.bytes))
      return;
    tally.count_allocation(context, counters(tally, space, block), space, block.bytes);
  }
  void free(Tally& tally, Space space, Block block) {
    if (is_plain(space, block) && tally.try_count_free(heap(), block.site, block.bytes)) return;
    tally.count_free(context, counters(tally, space, block), space, block.bytes);
  }

  template <class Record>
  void for_each(const auto& visit) const {
    for_each_record<Record>(
        context.header->page_count.get(), [&](auto index) { return writer_->page(index); }, visit);
  }

  struct Reading {
    SpaceUsage usage;
    bool peak_is_now;
    std::map<SiteId, Figures> sites;
  };
  [[nodiscard]] Reading read(Space space) const {
    const Gauge& gauge = context.header->gauges[index_of(space)];
    SpaceSum sum;
    std::map<SiteId, Figures> sites;
    for_each<Counters>([&](const Counters& counters, auto /*tail*/) {
      if (counters.space != index_of(space)) return;
      sum.add(counters, gauge);
      sites[counters.site].add(counters, gauge);
    });
    return {sum.usage(gauge), sum.peak_is_now(gauge), sites};
  }

  LedgerContext context{};

 private:
  static bool is_plain(Space space, Block block) {
    return space == Space::kHeap && !is_large(block.bytes);
  }
  [[nodiscard]] const Gauge& heap() const { return context.header->gauges[index_of(Space::kHeap)]; }

  Counters& counters(Tally& tally, Space space, Block block) {
    return *tally.counters_for(context, space, block.site, block.bytes);
  }

  std::unique_ptr<Writer> writer_ = std::make_unique<Writer>();
  std::unique_ptr<Arena> arena_ = std::make_unique<Arena>();
};

// Mostly small, with every boundary that the tables care about.
inline Block random_block(Random& random) {
  constexpr auto kEdges =
      std::to_array<std::uint64_t>({0, 1, 4095, 4096, kMiB, kMiB + 1, 8 * kGiB});
  const auto site = static_cast<SiteId>(random() % 50 == 0 ? kSiteLimit - 1 : 1 + random() % 20);
  return {site, random() % 200 == 0 ? kEdges[random() % kEdges.size()] : random() % 3000};
}

template <class Element>
Element take_any(std::vector<Element>& elements, Random& random) {
  std::swap(elements[random() % elements.size()], elements.back());
  const Element taken = elements.back();
  elements.pop_back();
  return taken;
}

// Equal numbers give equal stacks. Some stacks are the start of others.
inline std::vector<Frame> numbered_stack(std::uint64_t number) {
  std::vector<Frame> frames(1 + number % 4, Frame(1, 0x1000));
  frames[0] = Frame(static_cast<ModuleId>(number / 4 % 3), 0x400000 + number / 12);
  return frames;
}

inline UnwindRule rule_for(std::uintptr_t address) {
  return {static_cast<std::int32_t>(address % 100'003), 1, UnwindRule::kFromStack, 0, 0};
}

struct alignas(arch::kCacheLine) Node {
  std::atomic<Node*> next_free;
  int uses;
};

// Gives at most `budget` segments.
struct LimitedSource {
  std::size_t budget;
  [[nodiscard]] std::byte* map(std::size_t index, std::byte* /*previous*/) const {
    return index < budget ? sys::map_private(kSegmentBytes) : nullptr;
  }
  static void unmap(std::size_t /*index*/, std::byte* segment) {
    sys::unmap(segment, kSegmentBytes);
  }
};

}  // namespace memwatch::test
