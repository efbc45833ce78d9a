// MEMWATCH_BUDGET and MEMWATCH_LIMIT as people type them.
#include <array>
#include <string>

#include "base/options.h"
#include "base/units.h"
#include "catch.h"

namespace memwatch {
namespace {

Options options_from(const std::string& entry) {
  const std::array<const char*, 2> environment = {entry.c_str(), nullptr};
  return read_options(environment.data());
}

TEST_CASE("a budget reads with any separator, case and order") {
  for (const std::string typed :
       {"heap=1.5GiB,allocations=50000", "allocations=50,000, heap = 1.5 GiB",
        "HEAP=1536m;Allocations=50_000;", "heap=1,610,612,736 allocations=50000",
        "'1.5Gi,allocations=50000,'\r", "heap=1.5g\nallocations=50000\n"}) {
    CAPTURE(typed);
    const Budget budget = options_from("MEMWATCH_BUDGET=" + typed).budget.value_or(Budget());
    CHECK(budget.peaks[kind_index(Space::kHeap)] == 1536 * kMiB);
    CHECK(budget.allocations == 50'000);
    CHECK(budget.peaks[kind_index(Space::kFirstDevice)] == kNever);
  }
}

TEST_CASE("a budget that is partly wrong is still a gate, and has no figures") {
  for (const std::string typed : {",", "=", "=1g", "heap", "heap=1g,cuda", "heap=1gcuda=1g",
                                  "heap:1g", "heap=-1", "1g,heap=2g", "heap=1,5GiB", "heap==1g"}) {
    CAPTURE(typed);
    const Options options = options_from("MEMWATCH_BUDGET=" + typed);
    CHECK(options.has_gate());
    CHECK(!options.budget);
  }
}

TEST_CASE("a limit is taken whole or not at all") {
  CHECK(options_from("MEMWATCH_LIMIT=512MiB").limit.heap == 512 * kMiB);
  CHECK(options_from("MEMWATCH_LIMIT=heap=1g,cuda=8g").limit.cuda == 8 * kGiB);
  CHECK(options_from("MEMWATCH_LIMIT=cuda=0").limit.cuda == 1);
  CHECK(options_from("MEMWATCH_LIMIT=rss=1g,heap=1g").limit.heap == 0);
}

}  // namespace
}  // namespace memwatch
