// Known allocations for MEMWATCH_SAMPLE, and requests around a MEMWATCH_LIMIT of 64 MiB.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <new>
#include <thread>

#include "scenario.h"

namespace {

constexpr std::size_t kRounds = 400'000;
std::array<void*, kRounds> kept;

OPAQUE void* tiny() { return keep(malloc(24)); }
OPAQUE void* medium() { return keep(malloc(1000)); }
OPAQUE void* grown(void* block) { return keep(realloc(block, 7168)); }
OPAQUE void* big() { return keep(malloc(64 * kKiB)); }

// A round's small blocks add up to a divisor of the interval.
SCENARIO(mixture) {
  for (std::size_t round = 0; round < kRounds; ++round) {
    kept[round] = tiny();
    free(grown(medium()));
    if (round % 1000 == 0) free(big());
  }
}

SCENARIO(freed_elsewhere) {
  mixture();
  std::jthread([] {
    for (void* block : kept) free(block);
  }).join();
}

OPAQUE void* attempt(std::size_t bytes) { return keep(malloc(bytes)); }

SCENARIO(retry) {
  for (int round = 0; round < 10; ++round) {
    for (int filler = 0; filler < 100; ++filler) free(tiny());
    for (std::size_t bytes = kImpossible; attempt(keep(bytes)) == nullptr;) bytes = keep(100);
  }
}

OPAQUE void* hold(std::size_t bytes) { return keep(malloc(bytes)); }

void expect_refused(const void* block) {
  EXPECT(block == nullptr && errno == ENOMEM);
  errno = 0;
}

SCENARIO(every_call) {
  constexpr std::size_t kMore = 8 * kMiB;
  void* most = hold(60 * kMiB);
  auto* small = static_cast<char*>(std::memset(hold(100), 'x', 100));
  expect_refused(keep(malloc(kMore)));
  expect_refused(keep(calloc(8, kMiB)));
  expect_refused(keep(realloc(keep(small), kMore)));
  expect_refused(keep(reallocarray(keep(small), 8, kMiB)));
  expect_refused(keep(aligned_alloc(64, kMore)));
  expect_refused(keep(memalign(64, kMore)));
  expect_refused(keep(valloc(kMore)));
  expect_refused(keep(pvalloc(kMore)));
  void* block = nullptr;
  EXPECT(posix_memalign(&block, 64, kMore) == ENOMEM && block == nullptr);
  EXPECT(keep(new (std::nothrow) char[kMore]) == nullptr);
  int thrown = 0;
  for (const std::size_t alignment : {0, 256}) {
    try {
      keep(alignment == 0 ? operator new(kMore) : operator new(kMore, std::align_val_t{alignment}));
    } catch (const std::bad_alloc&) {
      ++thrown;
    }
  }
  EXPECT(thrown == 2 && small[99] == 'x');
  // Only the growth counts.
  EXPECT(keep(realloc(most, 62 * kMiB)) != nullptr);
}

SCENARIO(handler_makes_room) {
  static void* const reserve = hold(60 * kMiB);
  std::set_new_handler([] {
    free(reserve);
    std::set_new_handler(nullptr);
  });
  keep(operator new(8 * kMiB));
}

SCENARIO(to_the_last_byte) {
  for (std::size_t bytes = kMiB; bytes > 0;) {
    if (hold(bytes) == nullptr) bytes /= 2;
  }
}

SCENARIO(with_a_child) {
  hold(40 * kMiB);
  if (fork() == 0) _exit(hold(40 * kMiB) == nullptr && hold(20 * kMiB) != nullptr ? 0 : 1);
  int status = -1;
  EXPECT(wait(&status) > 0 && status == 0);
  EXPECT(hold(20 * kMiB) != nullptr);
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
