// Uses the mock of PyTorch's cache, on a device of 1 GiB.
#include "mock/torch_cache.h"
#include "scenario.h"

namespace {

[[gnu::noinline]] void* temporary(std::size_t bytes) {
  void* tensor = cache_allocate(bytes);
  EXPECT(tensor != nullptr);
  return tensor;
}

[[gnu::noinline]] void hold(std::size_t bytes) { EXPECT(cache_allocate(bytes) != nullptr); }

}  // namespace

SCENARIO(reuse) {
  cache_free(temporary(100 * kMiB), 100 * kMiB);
  hold(30 * kMiB);
  hold(512);
}

SCENARIO(retry) {
  cache_free(temporary(600 * kMiB), 600 * kMiB);
  hold(700 * kMiB);
}

SCENARIO(full) {
  hold(900 * kMiB);
  EXPECT(cache_allocate(200 * kMiB) == nullptr);
}

SCENARIO(halve_the_batch) {
  hold(900 * kMiB);
  for (std::size_t bytes = 160 * kMiB; cache_allocate(bytes) == nullptr;) bytes /= 2;
}

SCENARIO(fragmented) {
  cache_free(temporary(800 * kMiB), 800 * kMiB);
  void* spacer = temporary(700 * kMiB);
  hold(kMiB);
  cache_free(spacer, 700 * kMiB);
  EXPECT(cache_allocate(400 * kMiB) == nullptr);
}

SCENARIO(capped) { EXPECT(cache_allocate(200 * kMiB, 100 * kMiB) == nullptr); }

int main(int count, char** arguments) { return run_scenarios({arguments + 1, arguments + count}); }
