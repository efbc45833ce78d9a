// Ways of using up memory. Sizes are in MiB; those that grow take the most that they may reach.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>
#include <vector>

#include "scenario.h"

namespace {

void* touched(void* block, std::size_t bytes) {
  EXPECT(block != nullptr);
  return keep(std::memset(block, 1, bytes));
}

OPAQUE void* leak_small() { return touched(std::malloc(16 * kKiB), 16 * kKiB); }
OPAQUE void* leak_large() { return touched(std::malloc(2 * kMiB), 2 * kMiB); }
OPAQUE void* reserve_untouched(std::size_t bytes) { return keep(std::malloc(bytes)); }
OPAQUE void* load_dataset(std::size_t bytes) { return touched(std::malloc(bytes), bytes); }

void leak_at_pace(std::size_t mebibytes, unsigned microseconds_per_mebibyte) {
  for (std::size_t done = 0; done < mebibytes; ++done) {
    for (int block = 0; block < 64; ++block) leak_small();
    if (microseconds_per_mebibyte != 0) usleep(microseconds_per_mebibyte);
  }
}

SCENARIO(leak, std::size_t mebibytes) { leak_at_pace(mebibytes, 15'000); }
SCENARIO(leak_fast, std::size_t mebibytes) { leak_at_pace(mebibytes, 0); }

// Until it is killed.
SCENARIO(idle_then_burst, std::size_t milliseconds) {
  load_dataset(8 * kMiB);
  usleep(milliseconds * 1000);
  for (;;) {
    auto* block = keep(static_cast<char*>(std::malloc(kMiB)));  // line: burst
    for (std::size_t offset = 0; offset < kMiB; offset += 4096) keep(block)[offset] = 1;
  }
}

SCENARIO(peak_then_leak, std::size_t mebibytes) {
  void* dataset = load_dataset(mebibytes * kMiB);
  sleep(1);
  std::free(dataset);
  sleep(1);
  leak(2 * mebibytes);
}

SCENARIO(leak_beside_untouched, std::size_t mebibytes) {
  EXPECT(reserve_untouched(300 * kMiB) != nullptr);
  for (std::size_t done = 0; done < mebibytes; done += 2) {
    leak_large();
    usleep(30'000);
  }
}

SCENARIO(leak_beside_untouched_pieces, std::size_t kibibytes_each) {
  for (std::size_t done = 0; done < 200 * kMiB; done += kibibytes_each * kKiB)
    reserve_untouched(kibibytes_each * kKiB);
  leak(50);
}

SCENARIO(leak_beside_untouched_then_die, std::size_t mebibytes) {
  leak_beside_untouched(mebibytes);
  raise(SIGKILL);
}

SCENARIO(die, std::size_t mebibytes) {
  load_dataset(mebibytes * kMiB);
  raise(SIGKILL);
}

// Says when it is ready, and ends with its standard input.
SCENARIO(hold, std::size_t mebibytes) {
  load_dataset(mebibytes * kMiB);
  std::puts("ready");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
}

SCENARIO(hold_briefly, std::size_t mebibytes) {
  load_dataset(mebibytes * kMiB);
  usleep(400'000);
}

void in_workers(int count, const auto& work) {
  for (int worker = 0; worker < count; ++worker) {
    if (fork() != 0) continue;
    work();
    usleep(1'000'000);
    _exit(0);
  }
  while (wait(nullptr) > 0) {
  }
}

SCENARIO(workers, std::size_t mebibytes) {
  in_workers(5, [&] { leak_at_pace(mebibytes, 60'000); });
}

SCENARIO(copy_on_write, std::size_t mebibytes) {
  auto* dataset = static_cast<char*>(load_dataset(mebibytes * kMiB));
  in_workers(3, [&] {
    for (std::size_t done = 0; done < mebibytes; ++done) {
      std::memset(dataset + done * kMiB, 2, kMiB);
      usleep(40'000);
    }
  });
}

// Through standard output, which should be a file.
SCENARIO(fill_page_cache, std::size_t mebibytes) {
  const void* chunk = load_dataset(8 * kMiB);
  for (std::size_t done = 0; done < mebibytes; ++done) {
    EXPECT(write(STDOUT_FILENO, chunk, kMiB) == kMiB);
    if (done % 8 == 7) fdatasync(STDOUT_FILENO);
  }
}

SCENARIO(write_past_file_end, std::size_t mebibytes) {
  const int file = memfd_create("short", 0);
  std::memset(mmap(nullptr, mebibytes * kMiB, PROT_WRITE, MAP_SHARED, file, 0), 1,
              mebibytes * kMiB);
}

SCENARIO(fill_shared_memory, std::size_t mebibytes) {
  const int file = open("/dev/shm/hog", O_RDWR | O_CREAT, 0600);
  EXPECT(ftruncate(file, static_cast<off_t>(mebibytes * kMiB)) == 0);
  std::memset(mmap(nullptr, mebibytes * kMiB, PROT_WRITE, MAP_SHARED, file, 0), 1,
              mebibytes * kMiB);
}

// As an allocator that is built in and makes its own system calls.
SCENARIO(bypass_hooks, std::size_t mebibytes) {
  const long block = syscall(SYS_mmap, nullptr, mebibytes * kMiB, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memset(reinterpret_cast<void*>(block), 1, mebibytes * kMiB);
}

// A quarter stays live, and pins the rest.
SCENARIO(fragment, std::size_t mebibytes) {
  std::vector<void*> blocks(mebibytes * 64);
  for (void*& block : blocks) block = leak_small();
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    if (index % 4 != 3) std::free(blocks[index]);
  }
}

SCENARIO(grow_beside_steady, std::size_t mebibytes) {
  load_dataset(4 * kMiB);
  leak_at_pace(mebibytes, 30'000);
}

// Until malloc fails.
SCENARIO(exhaust) {
  while (reserve_untouched(256 * kKiB) != nullptr) {
  }
  std::exit(1);
}

SCENARIO(churn_forever) {
  load_dataset(2 * kMiB);
  const auto churn = [] {
    std::array<void*, 256> blocks{};
    for (std::size_t step = 0;; ++step) {
      void*& block = blocks[step * 7 % blocks.size()];
      std::free(block);
      block = keep(std::malloc(step % 97 == 0 ? 2 * kMiB : step % 5000));
      if (step % 1000 == 0) std::thread([] { std::free(keep(std::malloc(10))); }).join();
    }
  };
  for (int thread = 0; thread < 3; ++thread) std::thread(churn).detach();
  std::puts("ready");
  std::fflush(stdout);
  churn();
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
