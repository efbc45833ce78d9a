// A program that reads and damages memwatch's shared memory, as a stray pointer might.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <random>
#include <span>
#include <string>
#include <thread>

#include "scenario.h"

namespace {

constexpr std::size_t kPage = 4096;

// The pages of the first mapping of that memory file that are in use.
std::span<char> shared_pages(std::string_view file) {
  std::ifstream maps("/proc/self/maps");
  std::string line;
  while (std::getline(maps, line) &&
         (line.find(file) == std::string::npos || line.find(" 00000000 ") == std::string::npos)) {
  }
  EXPECT(maps.good());
  auto* start = reinterpret_cast<char*>(std::stoull(line, nullptr, 16));
  auto* end = reinterpret_cast<char*>(std::stoull(line.substr(line.find('-') + 1), nullptr, 16));
  std::size_t bytes = 0;
  for (unsigned char used = 0;
       start + bytes < end && mincore(start + bytes, kPage, &used) == 0 && used != 0;) {
    bytes += kPage;
  }
  return {start, bytes};
}

// Makes every kind of record that the host has, and leaves some blocks for the next call to free.
OPAQUE void work() {
  static std::array<void*, 3> blocks;
  static void* mapping;
  for (void* block : blocks) free(block);
  blocks = {malloc(100), calloc(1, 200 * kKiB), malloc(3 * kMiB)};
  if (mapping != nullptr) EXPECT(munmap(mapping, kMiB) == 0);
  mapping = mmap(nullptr, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(mapping != MAP_FAILED);
  EXPECT(keep(malloc(kImpossible)) == nullptr);
}

SCENARIO(dumps_a_quiet_ledger) {
  const std::span<char> ledger = shared_pages("memwatch-ledger");
  for (std::size_t offset = 0; offset < ledger.size(); offset += kPage) {
    const std::string_view page(&ledger[offset], kPage);
    const auto size = static_cast<std::uint16_t>(page.find_last_not_of('\0') + 1);
    std::fwrite(&size, sizeof size, 1, stdout);
    std::fwrite(page.data(), 1, size, stdout);
  }
}

SCENARIO(dumps_a_busy_ledger) {
  work();
  dumps_a_quiet_ledger();
}

// Seeds 0 and 1 fill everything with zeros and with ones. Each later one changes random words.
void scribble_on(std::string_view file) {
  work();
  const std::span<char> memory = shared_pages(file);
  const std::size_t seed = number_argument();
  std::mt19937_64 random(seed);
  for (int round = 0; round < 3; ++round) {
    if (seed < 2) std::memset(memory.data(), seed == 0 ? 0 : 0xff, memory.size());
    for (std::size_t offset = 0; seed >= 2 && offset < memory.size(); offset += 8) {
      const std::uint64_t junk = random() >> (random() % 64);
      if (random() % (seed % 8 + 2) == 0) std::memcpy(&memory[offset], &junk, sizeof junk);
    }
    work();
    std::jthread(work).join();
    if (fork() == 0) {
      work();
      _exit(0);
    }
    int status = -1;
    EXPECT(wait(&status) > 0 && status == 0);
  }
  std::puts("carried on");
}

SCENARIO(on_the_ledger) { scribble_on("memwatch-ledger"); }
SCENARIO(on_the_run_page) { scribble_on("memwatch-run-"); }

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
