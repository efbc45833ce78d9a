// The tables under several threads at once. Built with ThreadSanitizer.
#include <barrier>
#include <mutex>
#include <set>
#include <thread>

#include "catch.h"
#include "test_ledger.h"

namespace memwatch::test {
namespace {

constexpr int kThreads = 8;

// Catch2's assertions are for one thread, so `work` returns a count to check afterwards.
int sum_over_threads(const auto& work) {
  std::atomic<int> sum = 0;
  std::barrier start(kThreads);
  std::vector<std::jthread> threads;
  for (int index = 0; index < kThreads; ++index) {
    threads.emplace_back([&, index] {
      Random random(index);
      start.arrive_and_wait();
      sum += work(index, random);
    });
  }
  threads.clear();
  return sum;
}

TEST_CASE("blocks freed on other threads add up exactly, while the ledger is being read") {
  TestLedger ledger(kThreads);
  const auto blocks = std::make_unique<BlockTable>();
  std::mutex mutex;
  std::vector<void*> handed_over;
  std::vector<std::map<SiteId, std::uint64_t>> allocated(kThreads);

  const int all_faults = sum_over_threads([&](int index, Random& random) {
    const auto tally = std::make_unique<Tally>();
    int faults = 0;
    std::vector<void*> mine;
    for (std::uintptr_t step = 0; step < 4000; ++step) {
      const Block block = random_block(random);
      void* address = reinterpret_cast<void*>((1 + step * kThreads + index) * 4096);
      Block replaced;
      faults += !blocks->put(*ledger.context.arena, address, block, replaced) || replaced;
      ledger.allocate(*tally, Space::kHeap, block);
      allocated[index][block.site] += block.bytes;
      if (step % 500 == 0) faults += ledger.read(Space::kHeap).sites.empty();
      mine.push_back(address);
      if (step % 200 != 199) continue;
      // The lock stands for the program's own, and is rare so that it hides few races.
      mutex.lock(), handed_over.swap(mine), mutex.unlock();
      for (void* other : std::exchange(mine, {}))
        ledger.free(*tally, Space::kHeap, blocks->take(other));
    }
    tally->flush(ledger.context);
    return faults;
  });
  CHECK(all_faults == 0);

  const auto tally = std::make_unique<Tally>();
  for (void* address : handed_over) ledger.free(*tally, Space::kHeap, blocks->take(address));
  tally->flush(ledger.context);
  const auto reading = ledger.read(Space::kHeap);
  CHECK(reading.usage.all.allocations == kThreads * 4000);
  CHECK(reading.usage.all.frees == kThreads * 4000);
  CHECK(ledger.context.header->gauges[index_of(Space::kHeap)].live() == 0);
  for (const auto& [site, figures] : reading.sites) {
    std::uint64_t expected = 0;
    for (auto& of_thread : allocated) expected += of_thread[site];
    CHECK(figures.allocated_bytes == expected);
    CHECK(figures.freed_bytes == expected);
  }
}

TEST_CASE("threads that add the same stacks agree on their sites") {
  constexpr std::size_t kStacks = 5000;
  TestLedger ledger(kThreads);
  const auto table = std::make_unique<SiteTable>();
  std::vector<std::vector<SiteId>> found(kThreads);
  sum_over_threads([&](int index, Random& /*random*/) {
    Appender records;
    for (std::size_t number = 0; number < kStacks; ++number) {
      const std::vector frames = numbered_stack(number);
      const SiteTable::Key key(Space::kHeap, hash_of(frames));
      // Half of them add without looking, as a thread does that loses a race.
      const SiteId site = index % 2 == 0 ? table->find(key) : kNoSite;
      found[index].push_back(
          site != kNoSite ? site
                          : table->add(ledger.context, records, key, frames, Need::kOrdinary));
    }
    return 0;
  });
  CHECK(std::ranges::count(found, found[0]) == kThreads);
  CHECK(std::set(found[0].begin(), found[0].end()).size() == kStacks);
}

TEST_CASE("every page that threads map over one another ends exactly once") {
  TestLedger ledger(kThreads);
  const auto table = std::make_unique<RangeTable>();
  constexpr std::uintptr_t kPages = 5000;
  // Returns how many pages it ended.
  const auto apply = [&](std::uintptr_t first, std::uintptr_t pages, ExtentId extent) {
    int ended = 0;
    table->apply(*ledger.context.arena,
                 {first * arch::kPageSize, (first + pages) * arch::kPageSize, extent, table->now()},
                 [&](ExtentId, std::uintptr_t from, std::uintptr_t to) {
                   ended += static_cast<int>((to - from) / arch::kPageSize);
                 });
    return ended;
  };
  const int still_mapped = sum_over_threads([&](int index, Random& random) {
    int mapped = 0;
    for (int step = 0; step < 1500; ++step) {
      const int pages = 1 + static_cast<int>(random() % 200);
      const ExtentId extent = step % 2 == 0 ? 1 + index : kNoExtent;
      mapped += (extent == kNoExtent ? 0 : pages) - apply(random() % kPages, pages, extent);
    }
    return mapped;
  });
  CHECK(apply(0, 2 * kPages, kNoExtent) == still_mapped);
}

TEST_CASE("no thread sees a torn rule while the cache grows") {
  const auto cache = std::make_unique<RuleCache>();
  const int all_faults = sum_over_threads([&](int /*index*/, Random& random) {
    int faults = 0;
    for (int step = 0; step < 10'000; ++step) {
      const std::uintptr_t address = 0x400000 + random() % 10'000;
      const UnwindRule rule = cache->find(address);
      if (rule.kind == UnwindRule::kNone) cache->insert(address, rule_for(address));
      faults += rule.kind != UnwindRule::kNone && rule.offset != rule_for(address).offset;
    }
    return faults;
  });
  CHECK(all_faults == 0);
}

TEST_CASE("a node from the free list has one user at a time") {
  std::vector<Node> nodes(3);
  FreeList<Node> list{};
  for (Node& node : nodes) list.push(&node);
  const int uses = sum_over_threads([&](int /*index*/, Random& /*random*/) {
    int mine = 0;
    for (int step = 0; step < 20'000; ++step) {
      Node* node = list.pop();
      if (node == nullptr) continue;
      ++node->uses, ++mine;
      list.push(node);
    }
    return mine;
  });
  int counted = 0;
  for (std::size_t left = nodes.size(); left > 0; --left) counted += list.pop()->uses;
  CHECK(counted == uses);
  CHECK(list.pop() == nullptr);
}

TEST_CASE("threads get separate pieces of a region") {
  Region<LimitedSource, 32> region;
  region.source().budget = 32;
  const int all_faults = sum_over_threads([&](int /*index*/, Random& random) {
    int faults = 0;
    while (const auto offset = region.take(8 + random() % 1000 * 8, Need::kOrdinary)) {
      faults += std::exchange(*region.at(*offset), std::byte{1}) != std::byte{0};
    }
    return faults;
  });
  CHECK(all_faults == 0);
  region.clear();
}

TEST_CASE("no failure is lost when threads fail at the same sites") {
  TestLedger ledger(kThreads);
  const auto table = std::make_unique<EventTable>();
  const int all_faults = sum_over_threads([&](int /*index*/, Random& /*random*/) {
    Appender records;
    RetryWatch retries;
    for (std::uint64_t step = 0; step < 3000; ++step) {
      EventKey key{};
      key.site = kFirstStackSite + step % 600;
      auto* entry = table->count(ledger.context, records, key, {ENOMEM, "ENOMEM", ""}, {step});
      if (entry == nullptr) return 1;
      entry->claim_snapshot(step, 0, std::chrono::seconds(step));
      retries.note_failure(entry->record(), step);
      retries.note_success(Space::kHeap, key.site, step);
    }
    return 0;
  });
  CHECK(all_faults == 0);
  std::size_t sites = 0;
  ledger.for_each<EventRecord>([&](const EventRecord& event, auto /*tail*/) {
    if (event.count.get() == 0) return;
    ++sites;
    REQUIRE(event.count.get() == kThreads * 5);
    REQUIRE(event.followers[0].failures_followed.get() == kThreads * 5);
  });
  CHECK(sites == 600);
}

}  // namespace
}  // namespace memwatch::test
