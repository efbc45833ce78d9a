// The parts of the watcher's loop that need no process.
#include <algorithm>

#include "catch.h"
#include "watcher/allowance.h"
#include "watcher/launches.h"
#include "watcher/timeline.h"

namespace memwatch::watcher {
namespace {

TEST_CASE("a long timeline stays short and keeps its spike") {
  Timeline timeline;
  for (std::uint64_t step = 0; step < 100'000; ++step) {
    const std::uint64_t bytes = step == 777 ? kGiB : kMiB;
    timeline.add({static_cast<double>(step) / 10, {bytes}, 2 * bytes});
  }
  CHECK(timeline.points().size() <= 256);
  const auto highest =
      std::ranges::max(timeline.points(), {}, &report::TimelinePoint::resident_bytes);
  CHECK(highest.resident_bytes == 2 * kGiB);
  CHECK(highest.live_bytes[0] == kGiB);
}

TEST_CASE("the allowance leaves nine tenths to the job, and never exceeds the room") {
  const std::uint64_t limit = GENERATE(256 * kMiB, 64 * kGiB);
  const OwnMemory own{.total_bytes = 4 * kMiB, .heaviest_bytes = GENERATE(kMiB, 3 * kMiB)};
  for (std::uint64_t used = 0; used <= limit; used += limit / 64) {
    const std::uint64_t allowed = allowed_bytes(own, limit - used, used);
    CHECK(allowed <= std::min(limit / 10, limit - used));
    CHECK(allowed >= std::min(limit / 25, limit - used));
  }
}

TEST_CASE("sites run out before tables do, and nothing does before a grant") {
  ledger::Allowance allowance{};
  allowance.table_bytes.set(-1);
  CHECK(!allowance.lacks_tables());
  grant(allowance, 10 * kMiB,
        {.total_bytes = 7 * kMiB, .fixed_bytes = 2 * kMiB, .site_bytes = 5 * kMiB});
  CHECK((allowance.lacks_sites() && !allowance.lacks_tables()));
  grant(allowance, UINT64_MAX, {.total_bytes = kGiB, .site_bytes = kGiB});
  CHECK((!allowance.lacks_sites() && !allowance.lacks_tables()));
}

TEST_CASE("a launch and its join cancel in either order") {
  Launches launches;
  launches.launched(1, "first");
  launches.accounted_for(1);
  launches.accounted_for(2);
  launches.launched(2, "second");
  launches.launched(3, "static");
  CHECK(!launches.unwatched_program(1));
  CHECK(!launches.unwatched_program(2));
  CHECK(launches.unwatched_program(3).value_or("") == "static");
}

}  // namespace
}  // namespace memwatch::watcher
