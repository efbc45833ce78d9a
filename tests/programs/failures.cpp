// Allocations that fail. Each scenario prints what the program itself saw.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <barrier>
#include <cerrno>
#include <new>
#include <thread>
#include <utility>

#include "scenario.h"

namespace {

// The tests set a limit of a few times this.
constexpr std::size_t kChunk = 16 * kMiB;

SCENARIO(empty_tensor) {
  void* block = &block;
  errno = EDOM;
  const int error = posix_memalign(&block, 64, keep(kImpossible));  // line: empty_tensor
  std::printf("result %d, errno %d, pointer kept %d\n", error, errno, block == &block);
  std::exit(1);
}

SCENARIO(bad_alignment) {
  void* block = nullptr;
  std::printf("result %d\n", posix_memalign(&block, keep(24), 100));
}

SCENARIO(overflowed_int) {
  const auto bytes = static_cast<int>(keep(50'000U) * 50'000U);
  EXPECT(keep(malloc(bytes)) == nullptr);  // line: overflowed_int
}

SCENARIO(overflowed_count) {
  const auto elements = static_cast<int>(keep(50'000U) * 50'000U);
  EXPECT(keep(malloc(elements * sizeof(float))) == nullptr);
}

SCENARIO(overflowed_calloc) { EXPECT(!keep(calloc(keep(1UL << 40), 1UL << 40))); }
SCENARIO(overflowed_reallocarray) {
  EXPECT(!keep(reallocarray(nullptr, keep(1UL << 40), 1UL << 40)));
}
SCENARIO(ask_for) { EXPECT(!keep(malloc(number_argument()))); }

void show(const char* call, auto allocate) {
  errno = EDOM;
  try {
    const void* block = keep(allocate());
    const int error = errno;
    std::printf("%s: %s, errno %d\n", call, block ? "block" : "null", error);
  } catch (const std::bad_alloc& error) {
    std::printf("%s: %s\n", call, error.what());
  }
}

SCENARIO(every_call) {
  constexpr std::align_val_t kAlign{128};
  const std::size_t n = number_argument();
  show("malloc", [=] { return malloc(n); });
  show("calloc", [=] { return calloc(n / 4, 4); });
  show("realloc", [=] { return realloc(malloc(8), n); });
  show("reallocarray", [=] { return reallocarray(malloc(8), n / 4, 4); });
  show("aligned_alloc", [=] { return aligned_alloc(128, n); });
  show("memalign", [=] { return memalign(128, n); });
  show("valloc", [=] { return valloc(n); });
  show("new", [=] { return operator new(n); });
  show("new nothrow", [=] { return operator new(n, std::nothrow); });
  show("new aligned", [=] { return operator new(n, kAlign); });
  show("new aligned nothrow", [=] { return operator new(n, kAlign, std::nothrow); });
  show("new[]", [=] { return operator new[](n); });
  show("new[] nothrow", [=] { return operator new[](n, std::nothrow); });
  show("new[] aligned", [=] { return operator new[](n, kAlign); });
  show("new[] aligned nothrow", [=] { return operator new[](n, kAlign, std::nothrow); });
}

SCENARIO(odd_alignments) {
  for (const std::size_t alignment : {0UL, 1UL, 24UL, 1UL << 62, ~0UL}) {
    show("aligned_alloc", [=] { return aligned_alloc(alignment, 96); });
    show("memalign", [=] { return memalign(alignment, 96); });
    void* block = nullptr;
    std::printf("posix_memalign: %d\n", posix_memalign(&block, alignment, 96));
  }
}

int handler_calls = 0;

SCENARIO(handler_gives_up) {
  std::set_new_handler([] {
    if (++handler_calls == 3) std::set_new_handler(nullptr);
  });
  show("new", [] { return operator new(keep(kImpossible)); });
  std::printf("%d calls\n", handler_calls);
}

SCENARIO(handler_throws) {
  struct Own : std::bad_alloc {
    [[nodiscard]] const char* what() const noexcept override { return "the handler's own"; }
  };
  std::set_new_handler([] { throw Own(); });
  show("new", [] { return operator new(keep(kImpossible)); });
  show("new nothrow", [] { return operator new(keep(kImpossible), std::nothrow); });
}

// Leaves less than two chunks of room, without a failure that memwatch sees.
std::array<void*, 1024> cache;
OPAQUE void fill_cache() {
  for (void*& entry : cache) {
    const long room =
        syscall(SYS_mmap, 0, 2 * kChunk, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == -1) return;
    syscall(SYS_munmap, room, 2 * kChunk);
    entry = keep(malloc(kChunk));  // line: fill_cache
  }
  EXPECT(!"a limit");
}
void drop_cache() {
  for (void*& entry : cache) free(std::exchange(entry, nullptr));
}

OPAQUE void* workspace(std::size_t bytes) { return keep(malloc(bytes)); }  // line: workspace

SCENARIO(innocent_call) {
  fill_cache();
  EXPECT(workspace(4 * kChunk) == nullptr);
  drop_cache();
  std::exit(1);
}

SCENARIO(retry) {
  fill_cache();
  EXPECT(workspace(4 * kChunk) == nullptr);
  drop_cache();
  EXPECT(workspace(4 * kChunk) != nullptr);
  std::exit(static_cast<int>(number_argument()));
}

SCENARIO(retry_smaller) {
  std::size_t bytes = 1024 * kChunk;
  while (workspace(bytes) == nullptr) bytes /= 2;
}

SCENARIO(handler_frees) {
  // Not from malloc, since jemalloc would keep it.
  constexpr std::size_t kBallast = 12 * kChunk;
  static void* ballast = mmap(nullptr, kBallast, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::set_new_handler([] {
    EXPECT(++handler_calls == 1);
    munmap(ballast, kBallast);
  });
  operator delete(keep(operator new(4 * kChunk)));
  std::printf("%d calls\n", handler_calls);
}

SCENARIO(error_message_is_no_retry) {
  EXPECT(keep(malloc(keep(kImpossible))) == nullptr);
  free(keep(malloc(200)));
  std::exit(1);
}

SCENARIO(other_thread_is_no_retry) {
  fill_cache();
  EXPECT(workspace(4 * kChunk) == nullptr);
  drop_cache();
  std::jthread([] { EXPECT(workspace(4 * kChunk) != nullptr); }).join();
  std::exit(1);
}

SCENARIO(million) {
  for (int round = 0; round < 1'000'000; ++round) EXPECT(workspace(kImpossible) == nullptr);
}

OPAQUE void probe_1() { EXPECT(!keep(malloc(kImpossible + 1))); }
OPAQUE void probe_2() { EXPECT(!keep(malloc(kImpossible + 2))); }
OPAQUE void probe_3() { EXPECT(!keep(malloc(kImpossible + 3))); }
OPAQUE void probe_4() { EXPECT(!keep(malloc(kImpossible + 4))); }
OPAQUE void probe_5() { EXPECT(!keep(malloc(kImpossible + 5))); }

SCENARIO(five_probes) {
  for (const auto probe : {probe_1, probe_2, probe_3, probe_4, probe_5}) probe();
}

SCENARIO(probes_then_death) {
  five_probes();
  innocent_call();
}

SCENARIO(threads_at_once) {
  constexpr int kThreads = 16;
  std::barrier start(kThreads);
  std::array<std::jthread, kThreads> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      start.arrive_and_wait();
      for (int round = 0; round < 100; ++round) five_probes();
    });
  }
}

SCENARIO(uncaught) { keep(operator new(keep(kImpossible))); }

SCENARIO(tiny_blocks) {
  std::size_t count = 0;
  while (keep(malloc(number_argument())) != nullptr) ++count;  // line: tiny_blocks
  // Nothing is left, so nothing here may allocate.
  std::array<char, 32> text{};
  EXPECT(write(1, text.data(), std::snprintf(text.data(), text.size(), "%zu\n", count)) > 0);
  std::exit(1);
}

// Alternate protections keep the kernel from merging them.
SCENARIO(too_many_mappings) {
  int protection = PROT_NONE;
  while (mmap(nullptr, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
    protection ^= PROT_READ;
  }
  while (workspace(kChunk) != nullptr) {
  }
  std::exit(1);
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
