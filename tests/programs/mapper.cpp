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
  return static_cast<char*>(kept(mmap(at, bytes, protection, flags, file, 0)));
}

[[gnu::noipa]] void whole() { munmap(map(3 * kMiB), 3 * kMiB); }
[[gnu::noipa]] void odd_size() { map(5000); }
[[gnu::noipa]] void shared() { map(kMiB, kWritable, MAP_SHARED | MAP_ANONYMOUS); }
[[gnu::noipa]] void reservation() { map(64 * kMiB, PROT_NONE); }
[[gnu::noipa]] void from_file() {
  map(kMiB, PROT_READ, MAP_PRIVATE, nullptr, memfd_create("file", 0));
}

[[gnu::noipa]] void with_holes() {
  char* start = map(100 * kPage);
  munmap(start, 10 * kPage);
  munmap(start + 40 * kPage, 20 * kPage);
  munmap(start + 50 * kPage, 20 * kPage);  // Half of this is gone already.
  require(munmap(start + 80 * kPage + 1, kPage) == -1 && errno == EINVAL, "a bad munmap fails");
}

[[gnu::noipa]] char* overlaid() { return map(8 * kPage); }
[[gnu::noipa]] void overlay(char* start) {
  map(2 * kPage, kWritable, kAnonymous | MAP_FIXED, start + kPage);
}
[[gnu::noipa]] void decommit(char* start) {
  map(kPage, PROT_NONE, kAnonymous | MAP_FIXED, start + 7 * kPage);
}

[[gnu::noipa]] char* before_growth() { return map(kMiB); }
[[gnu::noipa]] void grown(char* start) { kept(mremap(start, kMiB, 4 * kMiB, MREMAP_MAYMOVE)); }

[[gnu::noipa]] void huge_in_pieces() {
  constexpr std::size_t kHuge = 1024 * 1024 * kMiB;
  char* start = map(kHuge);
  munmap(start + kPage, kHuge - 2 * kPage);
}

void figures(std::size_t /*unused*/) {
  errno = EDOM;
  whole();
  odd_size();
  shared();
  reservation();
  from_file();
  require(errno == EDOM, "errno is unchanged");
  with_holes();
  char* start = overlaid();
  overlay(start);
  decommit(start);
  grown(before_growth());
  huge_in_pieces();
}

// Threads reuse one another's addresses. Prints the bytes mapped in all, and those left.
void race(std::size_t rounds) {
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

[[gnu::noipa]] void map_until_refused(std::size_t /*unused*/) {
  while (map(8 * kMiB) != MAP_FAILED) {
  }
  std::exit(errno == ENOMEM ? 1 : 99);
}

[[gnu::noipa]] void start_until_refused(std::size_t most) {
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
void start_past_process_limit(std::size_t most) {
  const rlimit one{1, 1};
  require((getuid() != 0 || setuid(65534) == 0) && setrlimit(RLIMIT_NPROC, &one) == 0, "limit");
  start_until_refused(most);
}

}  // namespace

int main(int count, char** arguments) {
  return run_scenario(count, arguments,
                      {{"figures", figures},
                       {"race", race},
                       {"map_until_refused", map_until_refused},
                       {"start_until_refused", start_until_refused},
                       {"start_past_process_limit", start_past_process_limit}});
}
