// Ways of using the heap that churn.cpp lacks. The timed ones print the ns for each allocation.
//   patterns objects|growth|handover|small_heap|large_heap|idle_threads COUNT
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <latch>
#include <list>
#include <thread>
#include <utility>
#include <vector>

#include "scenario.h"
#include "timed.h"

namespace {

SCENARIO(objects) {
  std::list<std::size_t> queue(1000);
  print_time_of_repeats(number_argument(), [&](std::size_t index) {
    queue.push_back(index);
    queue.pop_front();
  });
}

SCENARIO(growth) {
  constexpr std::size_t kSteps = 100;
  std::array<void*, 16> buffers{};
  print_time_of_repeats(number_argument(), [&](std::size_t index) {
    void*& buffer = buffers[index % buffers.size()];
    const std::size_t step = index / buffers.size() % kSteps;
    if (step == 0) std::free(std::exchange(buffer, nullptr));
    void* grown = std::realloc(buffer, (step + 1) * 48);
    EXPECT(grown != nullptr);
    buffer = grown;
  });
}

SCENARIO(handover) {
  constexpr std::size_t kBatch = 1000;
  std::array<std::array<void*, kBatch>, 8> batches{};
  std::atomic<std::size_t> made = 0;
  std::atomic<std::size_t> freed = 0;
  const std::size_t count = number_argument() / kBatch;
  print_time_each(count * kBatch, [&] {
    const std::jthread consumer([&] {
      for (; freed < count; ++freed) {
        while (made == freed) std::this_thread::yield();
        for (void* block : batches[freed % batches.size()]) std::free(block);
      }
    });
    for (; made < count; ++made) {
      while (made - freed == batches.size()) std::this_thread::yield();
      for (void*& block : batches[made % batches.size()]) block = std::malloc(64);
    }
  });
}

// Long enough for the peak to be seen.
void linger() { usleep(300'000); }

void fill_heap(std::size_t block_bytes) {
  for (std::size_t left = number_argument(); left > 0; --left) {
    keep(std::memset(keep(std::malloc(block_bytes)), 1, block_bytes));
  }
  linger();
}

SCENARIO(small_heap) { fill_heap(56); }
SCENARIO(large_heap) { fill_heap(64 * kKiB); }

SCENARIO(idle_threads) {
  std::latch all_started(static_cast<std::ptrdiff_t>(number_argument()));
  std::vector<std::jthread> threads(number_argument());
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const std::list<int> few_blocks(20);
      all_started.arrive_and_wait();
      linger();
    });
  }
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
