// Mappings with known figures, and ones that are refused.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <thread>
#include <vector>

#include "scenario.h"

namespace {

constexpr std::size_t kPage = 4096;
constexpr int kWritable = PROT_READ | PROT_WRITE;
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

[[gnu::always_inline]] inline char* map(std::size_t bytes, int protection = kWritable,
                                        int flags = kAnonymous, void* at = nullptr, int file = -1) {
  return static_cast<char*>(keep(mmap(at, bytes, protection, flags, file, 0)));
}

OPAQUE void whole() { munmap(map(3 * kMiB), 3 * kMiB); }
OPAQUE void odd_size() { map(5000); }
OPAQUE void shared() { map(kMiB, kWritable, MAP_SHARED | MAP_ANONYMOUS); }
OPAQUE void reservation() { map(64 * kMiB, PROT_NONE); }
OPAQUE void from_file() { map(kMiB, PROT_READ, MAP_PRIVATE, nullptr, memfd_create("file", 0)); }

OPAQUE void with_holes() {
  char* start = map(100 * kPage);
  munmap(start, 10 * kPage);
  munmap(start + 40 * kPage, 20 * kPage);
  munmap(start + 50 * kPage, 20 * kPage);  // Half of this is gone already.
  EXPECT(munmap(start + 80 * kPage + 1, kPage) == -1 && errno == EINVAL);
}

OPAQUE char* overlaid() { return map(8 * kPage); }
OPAQUE void overlay(char* start) {
  map(2 * kPage, kWritable, kAnonymous | MAP_FIXED, start + kPage);
}
OPAQUE void decommit(char* start) {
  map(kPage, PROT_NONE, kAnonymous | MAP_FIXED, start + 7 * kPage);
}

OPAQUE char* before_growth() { return map(kMiB); }
OPAQUE void grown(char* start) { keep(mremap(start, kMiB, 4 * kMiB, MREMAP_MAYMOVE)); }

OPAQUE void huge_in_pieces() {
  constexpr std::size_t kHuge = 1024 * 1024 * kMiB;
  char* start = map(kHuge);
  munmap(start + kPage, kHuge - 2 * kPage);
}

SCENARIO(figures) {
  errno = EDOM;
  whole();
  odd_size();
  shared();
  reservation();
  from_file();
  EXPECT(errno == EDOM);
  with_holes();
  char* start = overlaid();
  overlay(start);
  decommit(start);
  grown(before_growth());
  huge_in_pieces();
}

// Threads reuse one another's addresses. Prints the bytes mapped in all, and those left.
SCENARIO(race, std::size_t rounds) {
  constexpr int kThreads = 8;
  std::vector<std::size_t> mapped(kThreads);
  std::vector<std::thread> threads;
  for (int index = 0; index < kThreads; ++index) {
    threads.emplace_back([&, index] {
      std::mt19937 random(index);
      for (std::size_t round = 0; round < rounds; ++round) {
        const std::size_t pages = 2 + random() % 200;
        const std::size_t head = 1 + random() % (pages - 1);
        char* start = map(pages * kPage);
        munmap(start + head * kPage, (pages - head) * kPage);
        if (round + 1 != rounds) munmap(start, head * kPage);
        if (round + 1 == rounds && head > 1) munmap(start, (head - 1) * kPage);
        mapped[index] += pages * kPage;
      }
    });
  }
  std::size_t total = 0;
  for (int index = 0; index < kThreads; ++index) {
    threads[index].join();
    total += mapped[index];
  }
  std::printf("%zu %zu\n", total, kThreads * kPage);
}

SCENARIO(map_until_refused) {
  while (map(8 * kMiB) != MAP_FAILED) {
  }
  std::exit(errno == ENOMEM ? 1 : 99);
}

SCENARIO(start_until_refused, std::size_t most) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 16 * kMiB);
  for (std::size_t started = 0; started < most; ++started) {
    pthread_t thread{};
    const int error = pthread_create(
        &thread, &attributes, [](void*) { return reinterpret_cast<void*>(pause()); }, nullptr);
    if (error != 0) std::exit(error == EAGAIN ? 1 : 99);
  }
}

// Root is exempt from the limit on processes.
SCENARIO(start_past_process_limit, std::size_t most) {
  const rlimit one{1, 1};
  EXPECT((getuid() != 0 || setuid(65534) == 0) && setrlimit(RLIMIT_NPROC, &one) == 0);
  start_until_refused(most);
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
