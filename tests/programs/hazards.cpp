// Things that programs do, and that have broken other preloaded tools.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <fstream>
#include <string>
#include <thread>

#include "scenario.h"

namespace {

OPAQUE void* allocate(std::size_t bytes) { return keep(malloc(bytes)); }

SCENARIO(allocate_and_fail) {
  for (int round = 0; round < 1000; ++round) free(allocate(100));
  EXPECT(allocate(kImpossible) == nullptr);
}

// Runs before any library's constructor.
void* early_block;
void allocate_early(int /*count*/, char** arguments, char** /*environment*/) {
  if (arguments[1] != std::string_view("before_constructors")) return;
  early_block = allocate(1000);
}
[[gnu::used, gnu::section(".preinit_array")]] constexpr auto kEarly = allocate_early;

SCENARIO(before_constructors) {
  EXPECT(early_block != nullptr);
  free(keep(realloc(early_block, 100'000)));
}

SCENARIO(errno_survives) {
  const auto work = [] {
    for (std::size_t bytes = 1; bytes < 64 * kMiB; bytes += bytes / 8 + 1) {
      errno = EDOM;
      free(keep(realloc(allocate(bytes), 2 * bytes)));
      operator delete(keep(operator new(bytes)));
      EXPECT(errno == EDOM);
    }
  };
  work();
  std::jthread(work).join();
}

SCENARIO(usable_sizes) {
  for (const std::size_t bytes : {1, 24, 25, 1000, 4096}) {
    std::printf("%zu\n", malloc_usable_size(allocate(bytes)));
  }
}

SCENARIO(smallest_stack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  EXPECT(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
  pthread_t thread{};
  const auto work = [](void*) -> void* {
    allocate_and_fail();
    return nullptr;
  };
  EXPECT(pthread_create(&thread, &attributes, work, nullptr) == 0);
  pthread_join(thread, nullptr);
}

// The destructor sets its key again, so it runs in every round, the last included.
pthread_key_t key;
SCENARIO(late_destructor) {
  pthread_key_create(&key, [](void* block) {
    free(block);
    pthread_setspecific(key, allocate(1000));
  });
  for (int round = 0; round < 100; ++round) {
    std::jthread([] { pthread_setspecific(key, allocate(1000)); }).join();
  }
}

// The two sizes come from glibc's per-thread cache, where one call may interrupt the other.
std::atomic<int> interruptions;
OPAQUE void in_handler(int /*signal*/) {
  free(keep(malloc(500)));
  ++interruptions;
}
SCENARIO(handler_allocates) {
  in_handler(0);
  free(allocate(100));
  std::signal(SIGALRM, in_handler);
  ualarm(100, 100);
  std::size_t rounds = 1;
  for (; interruptions < 1000; ++rounds) free(allocate(100));
  std::signal(SIGALRM, SIG_IGN);
  std::printf("%zu %d\n", rounds, interruptions.load());
}

// Every low descriptor, stderr's included, now belongs to a data file.
SCENARIO(reuses_descriptors) {
  close_every_descriptor();
  EXPECT(open(argument, O_WRONLY | O_CREAT | O_APPEND, 0600) == 0);
  for (int number = 1; number < 1024 && dup(0) == number;) ++number;
  allocate_and_fail();
  EXPECT(write(0, "data\n", 5) == 5);
}

SCENARIO(shows_its_state) {
  allocate_and_fail();
  std::printf("first free descriptor %d\n", dup(0));
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    for (const char* field : {"Threads", "SigBlk", "SigIgn", "SigCgt", "Umask"}) {
      if (line.starts_with(field)) std::puts(line.c_str());
    }
  }
}

SCENARIO(shows_its_size) {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  std::printf("%zu\n", pages * 4096);
}

// Allows only what malloc and exit themselves use; anything else fails with EPERM.
SCENARIO(sandboxed) {
  std::array<sock_filter, 16> filter{};
  unsigned short size = 0;
  filter[size++] = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr));
  for (const unsigned call : {SYS_brk, SYS_mmap, SYS_munmap, SYS_write, SYS_exit_group}) {
    filter[size++] = BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1);
    filter[size++] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  }
  filter[size++] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
  const sock_fprog program{size, filter.data()};
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
  for (std::size_t bytes = 1; bytes < 64 * kMiB; bytes *= 2) EXPECT(allocate(bytes) != nullptr);
}

// glibc's own entry points, which no preload sees.
extern "C" void* __libc_malloc(std::size_t);
SCENARIO(unknown_pointers) {
  free(keep(__libc_malloc(100)));
  free(keep(__libc_malloc(10 * kMiB)));
  free(keep(realloc(__libc_malloc(100), 200)));
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
