// Allocates once from each of 2^N stacks, as a framework's start-up does, and only then leaks.
#include <sys/resource.h>

#include "scenario.h"

namespace {

OPAQUE void branch(std::size_t depth) {
  if (depth == 0) return free(keep(malloc(64)));
  branch(depth - 1);
  branch(keep(depth) - 1);
  keep(depth);
}

OPAQUE void late_leak() { keep(malloc(24)); }
OPAQUE void late_large_block() { keep(malloc(2 * kMiB)); }
OPAQUE void late_failure() { EXPECT(keep(malloc(keep(kImpossible))) == nullptr); }

SCENARIO(start_then_leak) {
  branch(number_argument());
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_maxrss);
  for (int round = 0; round < 500'000; ++round) late_leak();
  late_large_block();
  late_failure();
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
