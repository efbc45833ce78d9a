// Seeded property tests: each table against a simple model.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <string>

#include "catch.h"
#include "test_ledger.h"

namespace memwatch::test {
namespace {

static_assert(Tally::kPeakErrorPerThread == 36 * kKiB, "the docs and test_figures.py state it");

struct SpaceModel {
  void allocate(Block block) {
    for (Usage* usage : usages_of(block)) {
      usage->live_bytes += block.bytes;
      usage->allocated_bytes += block.bytes;
      ++usage->allocations;
    }
    if (all.live_bytes > all.peak_bytes) at_peak = sites;
    for (Usage* usage : usages_of(block)) {
      usage->peak_bytes = std::max(usage->peak_bytes, usage->live_bytes);
    }
    largest[block.site] = std::max(largest[block.site], block.bytes);
    live.push_back(block);
  }

  Block free_any(Random& random) {
    const Block block = take_any(live, random);
    for (Usage* usage : usages_of(block)) {
      usage->live_bytes -= block.bytes;
      usage->freed_bytes += block.bytes;
      ++usage->frees;
    }
    return block;
  }

  std::array<Usage*, 3> usages_of(Block block) {
    return {&all, block.bytes > kMiB ? &large : &small, &sites[block.site]};
  }

  Usage all, large, small;
  std::map<SiteId, Usage> sites, at_peak;
  std::map<SiteId, std::uint64_t> largest;
  std::vector<Block> live;
};

std::vector<std::uint64_t> counts_of(const auto& figures) {
  return {figures.allocated_bytes, figures.freed_bytes, figures.allocations, figures.frees};
}

std::uint64_t distance(std::uint64_t left, std::uint64_t right) {
  return std::max(left, right) - std::min(left, right);
}

void compare(const TestLedger::Reading& reading, SpaceModel& model, std::uint64_t peak_error) {
  const SpaceUsage& usage = reading.usage;
  for (const auto& [found, expected] :
       {std::pair(usage.all, model.all), {usage.large, model.large}, {usage.small, model.small}}) {
    REQUIRE(counts_of(found) == counts_of(expected));
    REQUIRE(found.live_bytes == expected.live_bytes);
    REQUIRE(distance(found.peak_bytes, expected.peak_bytes) <= peak_error);
  }
  REQUIRE(reading.sites.size() == model.sites.size());
  std::uint64_t at_peak = 0;
  for (const auto& [site, figures] : reading.sites) {
    REQUIRE(counts_of(figures) == counts_of(model.sites[site]));
    REQUIRE(figures.largest_bytes == model.largest[site]);
    const std::uint64_t share = figures.bytes_at_peak(reading.peak_is_now);
    if (peak_error == 0) REQUIRE(share == model.at_peak[site].live_bytes);
    at_peak += share;
  }
  REQUIRE(distance(at_peak, model.all.peak_bytes) <= peak_error);
}

TEST_CASE("tallies are exact for one thread, and for several keep the peak within its bound") {
  const int seed = GENERATE(range(0, 8));
  const int threads = GENERATE(1, 2, 16);
  const Space space = GENERATE(Space::kHeap, device_space(0));
  CAPTURE(seed, threads, index_of(space));
  Random random(seed);
  TestLedger ledger(threads);
  std::vector<Tally> tallies(threads);
  SpaceModel model;
  const bool exact = threads == 1 || space != Space::kHeap;

  for (int phase = 0; phase < 20; ++phase) {
    const std::uint64_t percent_growing = 25 + random() % 55;
    for (std::uint64_t steps = random() % 600; steps > 0; --steps) {
      Tally& tally = tallies[random() % threads];
      if (model.live.empty() || random() % 100 < percent_growing) {
        Block block = random_block(random);
        // Without large blocks, small ones decide the peak.
        if (seed % 2 == 0) block.bytes %= 5000;
        model.allocate(block);
        ledger.allocate(tally, space, block);
      } else {
        ledger.free(tally, space, model.free_any(random));
      }
    }
    compare(ledger.read(space), model, exact ? 0 : threads * Tally::kPeakErrorPerThread);
  }
}

TEST_CASE("the site table gives each stack one site, and records it") {
  Random random(GENERATE(1, 2));
  TestLedger ledger;
  const auto table = std::make_unique<SiteTable>();
  Appender records;
  std::map<std::pair<Space, std::uint64_t>, SiteId> model;
  std::map<SiteId, std::vector<Frame>> stacks;

  for (int step = 0; step < 20'000; ++step) {
    const std::pair name(random() % 2 == 0 ? Space::kHeap : device_space(1), random() % 5000);
    const std::vector frames = numbered_stack(name.second);
    const SiteTable::Key key(name.first, hash_of(frames));
    REQUIRE(table->find(key) == model[name]);
    if (model[name] != kNoSite) continue;
    model[name] = table->add(ledger.context, records, key, frames, Need::kOrdinary);
    REQUIRE(model[name] >= kFirstStackSite);
    REQUIRE(stacks.emplace(model[name], frames).second);
  }
  ledger.for_each<SiteRecord>([&](const SiteRecord& site, auto tail) {
    REQUIRE(std::ranges::equal(stack_of(site, tail), stacks.at(site.id)));
    stacks.erase(site.id);
  });
  CHECK(stacks.empty());
}

TEST_CASE("stacks that differ in one frame, in order or in length have different keys") {
  // Recursion through two functions, where a sum or an exclusive or of the frames would collide.
  std::vector<std::uint64_t> keys;
  for (std::size_t depth = 1; depth <= 64; ++depth) {
    const std::size_t varied = std::min<std::size_t>(depth, 12);
    for (std::uint64_t path = 0; path >> varied == 0; ++path) {
      std::vector frames(depth, Frame(1, 0x401000));
      for (std::size_t bit = 0; bit < varied; ++bit) {
        frames[bit * depth / varied] = Frame(1, 0x401000 + (path >> bit & 1));
      }
      keys.push_back(SiteTable::Key(Space::kHeap, hash_of(frames)).hash);
    }
  }
  std::ranges::sort(keys);
  CHECK(std::ranges::adjacent_find(keys) == keys.end());
}

TEST_CASE("a sample's chance is its size over the interval, whatever surrounds it") {
  constexpr std::uint64_t kInterval = 4096;
  constexpr int kPasses = 100'000;
  // The first two fall in step with the interval.
  const auto sizes =
      GENERATE(std::vector<std::uint64_t>{1024, 1024, 2048}, std::vector<std::uint64_t>{16, 4080},
               std::vector<std::uint64_t>{0, 4095, 40, 3000});
  const std::uint64_t gate_bytes = GENERATE(0, 100, kGiB);
  ByteSampler sampler;
  std::vector<double> picks(sizes.size());
  for (int round = 0; round < kPasses; ++round) {
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      if (sampler.skips(sizes[index])) continue;
      picks[index] += sampler.picks(sizes[index], kInterval, [] { return 7; }) ? 1 : 0;
      sampler.allow_skips(kInterval, gate_bytes);
    }
  }
  CHECK(!sampler.skips(kInterval));
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    const double chance = static_cast<double>(sizes[index]) / kInterval;
    CHECK(std::abs(picks[index] - kPasses * chance) <=
          4 * std::sqrt(kPasses * chance * (1 - chance)));
  }
}

TEST_CASE("a full site table still has room for a failure") {
  TestLedger ledger;
  const auto table = std::make_unique<SiteTable>();
  Appender records;
  std::uintptr_t added = 0;
  const auto add = [&](Need need) {
    const std::array frames = {Frame(1, added)};
    return table->add(ledger.context, records, {Space::kHeap, hash_of(frames)}, frames, need);
  };
  const std::uint64_t first_interval = table->admission_interval();
  while (add(Need::kOrdinary) != kNoSite && added < kSiteLimit) ++added;
  CHECK(added > SiteTable::kFreeSites);
  CHECK(added < kSiteLimit);
  CHECK(!table->admits_on_sight(ledger.context));
  CHECK(table->admission_interval() > first_interval);
  CHECK(add(Need::kUrgent) != kNoSite);
}

TEST_CASE("the long tail is sampled by bytes, even in a regular loop") {
  const auto table = std::make_unique<SiteTable>();
  TailSampler sampler;
  std::array<int, 2> picks{};
  for (std::uint64_t bytes = 0; bytes < 2000 * table->admission_interval(); bytes += 1024) {
    picks[0] += sampler.picks(256, *table) ? 1 : 0;
    picks[1] += sampler.picks(768, *table) ? 1 : 0;
  }
  CHECK(distance(picks[0], 500) < 100);
  CHECK(distance(picks[1], 1500) < 100);
  CHECK(sampler.picks(kMiB + 1, *table));
}

TEST_CASE("the block table is a map from address to block") {
  Random random(GENERATE(1, 2, 3));
  const bool close_blocks = GENERATE(false, true);
  const std::uintptr_t spacing = close_blocks ? 8 : 32;
  TestLedger ledger;
  const auto table = std::make_unique<BlockTable>();
  if (close_blocks) table->allow_close_blocks();
  if (GENERATE(false, true)) table->expect_few_blocks(*ledger.context.arena);
  std::map<std::uintptr_t, Block> model;
  const auto pointer = [](std::uintptr_t address) { return reinterpret_cast<void*>(address); };

  // Addresses that differ only in their high bits, up to the top of the address space.
  constexpr auto kBases = std::to_array<std::uintptr_t>(
      {kMiB, 1UL << 40, (1UL << 40) + (1UL << 46), (1UL << 47) - kMiB});
  for (int step = 0; step < 30'000; ++step) {
    const std::uintptr_t address =
        kBases[random() % 4] - 32 * kKiB + random() % (64 * kKiB / spacing) * spacing + 16;
    Block block = random_block(random);
    if (random() % 4 != 0) block.bytes %= spacing + 1;
    if (random() % 8 == 0) block.bytes += 4096;

    // As in a real heap, blocks that are in the way are freed first.
    auto other = model.lower_bound(address);
    if (other != model.begin() &&
        std::prev(other)->first + std::prev(other)->second.bytes > address)
      --other;
    while (other != model.end() && other->first < address + std::max(block.bytes, spacing)) {
      const Block taken = table->take(pointer(other->first));
      REQUIRE((taken.site == other->second.site && taken.bytes == other->second.bytes));
      other = model.erase(other);
    }
    REQUIRE(!table->take(pointer(address)));
    Block replaced;
    REQUIRE(table->put(*ledger.context.arena, pointer(address), block, replaced));
    REQUIRE(!replaced);
    model[address] = block;
  }
}

TEST_CASE("the block table hands back a block whose free it never saw") {
  const std::uint64_t bytes = GENERATE(100, 100'000);
  TestLedger ledger;
  const auto table = std::make_unique<BlockTable>();
  Block replaced;
  table->put(*ledger.context.arena, &replaced, {5, bytes}, replaced);
  table->put(*ledger.context.arena, &replaced, {6, bytes + 1}, replaced);
  CHECK((replaced.site == 5 && replaced.bytes == bytes));
  CHECK(table->take(&replaced).site == 6);
}

TEST_CASE("the range table is a map from page to mapping, and ends each page once") {
  Random random(GENERATE(1, 2, 3));
  TestLedger ledger;
  const auto table = std::make_unique<RangeTable>();
  // Across a boundary between nodes at every level.
  std::vector<ExtentId> model(10'000);
  const std::uintptr_t base = (std::uintptr_t{1} << 46) - model.size() / 2 * arch::kPageSize;

  for (ExtentId step = 1; step < 1000; ++step) {
    const std::size_t first = random() % model.size();
    const std::size_t end = std::min(model.size(), first + 1 + random() % (1 << random() % 14));
    const ExtentId extent = random() % 3 == 0 ? kNoExtent : step;
    std::vector<ExtentId> left = model;
    table->apply(
        *ledger.context.arena,
        {base + first * arch::kPageSize, base + end * arch::kPageSize, extent, table->now()},
        [&](ExtentId ended, std::uintptr_t from, std::uintptr_t to) {
          for (; from < to; from += arch::kPageSize)
            left.at((from - base) / arch::kPageSize) -= ended;
        });
    std::fill(model.begin() + first, model.begin() + end, kNoExtent);
    REQUIRE(std::ranges::equal(left, model));
    std::fill(model.begin() + first, model.begin() + end, extent);
    for (const std::size_t page : {first, end - 1, end % model.size(), random() % model.size()}) {
      REQUIRE(table->find(base + page * arch::kPageSize) == model[page]);
    }
  }
}

TEST_CASE("the rule cache keeps each address's latest rule as it grows") {
  Random random(GENERATE(1, 2));
  const auto cache = std::make_unique<RuleCache>();
  std::map<std::uintptr_t, std::int32_t> model;
  for (int step = 0; step < 40'000; ++step) {
    const std::uintptr_t address = 0x7f0000000000 + random() % 20'000 * 5;
    const UnwindRule found = cache->find(address);
    if (found.kind != UnwindRule::kNone) REQUIRE(found.offset == model.at(address));
    const UnwindRule rule = rule_for(random());
    cache->insert(address, rule);
    REQUIRE(cache->find(address).offset == (model[address] = rule.offset));
  }
  const std::size_t kept = std::ranges::count_if(
      model, [&](auto entry) { return cache->find(entry.first).kind != UnwindRule::kNone; });
  CHECK(kept == model.size());
}

// What a child prints as it aborts in `misuse`; empty if it does not abort.
std::string last_words(const auto& misuse) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const sys::Descriptor reading_end(ends[0]);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGABRT, SIG_DFL);
    dup2(ends[1], STDERR_FILENO);
    misuse();
    _exit(0);
  }
  close(ends[1]);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  std::array<char, 256> text{};
  const bool aborted = WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
  return aborted && read(ends[0], text.data(), text.size()) > 0 ? std::string(field_text(text))
                                                                : "";
}

TEST_CASE("a broken invariant aborts and names itself, in a header or in a source file") {
  const auto map = std::make_unique<WordMap>();
  CHECK(last_words([&] { map->insert(1, 1); }).empty());
  CHECK(last_words([&] { map->insert(0, 1); }).find("assertion failed: key != 0") !=
        std::string::npos);
  CHECK(last_words([] {
          BlockTable::SmallSlot().set({1, BlockTable::kSpan});
        }).find("block_table.h:") != std::string::npos);
}

TEST_CASE("the free list is a stack") {
  Random random(1);
  std::vector<Node> nodes(20);
  std::vector<Node*> outside;
  std::vector<Node*> model = {nullptr};
  for (Node& node : nodes) outside.push_back(&node);
  FreeList<Node> list{};
  for (int step = 0; step < 10'000; ++step) {
    if (!outside.empty() && random() % 2 == 0) {
      list.push(model.emplace_back(take_any(outside, random)));
      continue;
    }
    REQUIRE(list.pop() == model.back());
    if (model.back() == nullptr) continue;
    outside.push_back(model.back());
    model.pop_back();
  }
}

TEST_CASE("a region gives zeroed, separate pieces, and keeps the last for urgent needs") {
  Random random(GENERATE(1, 2, 3));
  const std::size_t segments = GENERATE(1, 3, 8, 20);
  Region<LimitedSource, 8> region;
  region.source().budget = segments;
  std::size_t end = 0;
  for (const Need need : {Need::kOrdinary, Need::kUrgent}) {
    const std::size_t start = end;
    for (;;) {
      const std::size_t bytes = 1 + random() % 20'000;
      const auto offset = region.take(bytes, need);
      if (!offset) break;
      REQUIRE(*offset >= end);
      end = *offset + bytes;
      REQUIRE(*offset / kSegmentBytes == (end - 1) / kSegmentBytes);
      REQUIRE(std::exchange(*region.at(*offset), std::byte{1}) == std::byte{0});
      *region.at(end - 1) = std::byte{1};
    }
    CHECK(end - start > 200 * kKiB);
  }
  CHECK(end / kSegmentBytes + 1 == std::min<std::size_t>(segments, 8));
  region.clear();
  CHECK(region.at(0) == nullptr);
}

TEST_CASE("the event table counts each kind of failure at each site, and keeps the latest") {
  Random random(GENERATE(1, 2));
  TestLedger ledger;
  const auto table = std::make_unique<EventTable>();
  Appender records;
  struct Expected {
    std::uint64_t count, size, order;
  };
  std::map<std::tuple<SiteId, int, char>, Expected> model;
  for (std::uint64_t order = 1; order <= 20'000; ++order) {
    EventKey key{};
    key.site = random() % 700;
    key.error = random() % 2 == 0 ? ENOMEM : EINVAL;
    key.call[0] = random() % 2 == 0 ? 'a' : 'b';
    Expected& expected = model[{key.site, key.error, key.call[0]}];
    expected = {expected.count + 1, random(), order};
    REQUIRE(table->count(ledger.context, records, key, {}, {expected.size}) != nullptr);
  }
  ledger.for_each<EventRecord>([&](const EventRecord& event, auto /*tail*/) {
    const auto entry = model.extract({event.key.site, event.key.error, event.key.call[0]});
    REQUIRE(!entry.empty());
    REQUIRE(event.count.get() == entry.mapped().count);
    REQUIRE(event.size.get() == entry.mapped().size);
    REQUIRE(event.order.get() == entry.mapped().order);
  });
  CHECK(model.empty());
}

TEST_CASE("a repeated failure asks for a snapshot about once a second") {
  using std::chrono::milliseconds;
  TestLedger ledger;
  Appender records;
  auto* entry = std::make_unique<EventTable>()->count(ledger.context, records, {}, {}, {});
  int snapshots = 0;
  for (int time = 1; time <= 5000; ++time) {
    snapshots += entry->claim_snapshot(100, 1000, milliseconds(time)) ? 1 : 0;
  }
  CHECK(snapshots == 5);
  CHECK(entry->claim_snapshot(kGiB, 1000, milliseconds(5000)));
}

}  // namespace
}  // namespace memwatch::test
