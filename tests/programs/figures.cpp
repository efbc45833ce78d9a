// Allocations whose figures are known in advance.
#include <malloc.h>

#include <array>
#include <barrier>
#include <cstdint>
#include <cstring>
#include <new>
#include <thread>
#include <vector>

#include "scenario.h"

namespace {

constexpr std::align_val_t kAlign{128};
constexpr std::size_t kPage = 4096;

OPAQUE void* by_malloc(std::size_t n) { return keep(malloc(n)); }  // line: by_malloc
OPAQUE void* by_calloc(std::size_t n) { return keep(calloc(n / 4, 4)); }
OPAQUE void* by_realloc(std::size_t n) { return keep(realloc(keep<void*>(nullptr), n)); }
OPAQUE void* by_reallocarray(std::size_t n) { return keep(reallocarray(nullptr, 4, n / 4)); }
OPAQUE void* by_aligned_alloc(std::size_t n) { return keep(aligned_alloc(128, n)); }
OPAQUE void* by_memalign(std::size_t n) { return keep(memalign(128, n)); }
OPAQUE void* by_valloc(std::size_t n) { return keep(valloc(n)); }
OPAQUE void* by_pvalloc(std::size_t n) { return keep(pvalloc(n)); }
OPAQUE void* by_posix_memalign(std::size_t n) {
  void* block = nullptr;
  return posix_memalign(&block, 128, n) == 0 ? block : nullptr;
}
OPAQUE void* by_new(std::size_t n) { return keep(operator new(n)); }
OPAQUE void* by_new_nothrow(std::size_t n) { return keep(operator new(n, std::nothrow)); }
OPAQUE void* by_new_aligned(std::size_t n) { return keep(operator new(n, kAlign)); }
OPAQUE void* by_new_aligned_nothrow(std::size_t n) {
  return keep(operator new(n, kAlign, std::nothrow));
}
OPAQUE void* by_array(std::size_t n) { return keep(operator new[](n)); }
OPAQUE void* by_array_nothrow(std::size_t n) { return keep(operator new[](n, std::nothrow)); }
OPAQUE void* by_array_aligned(std::size_t n) { return keep(operator new[](n, kAlign)); }
OPAQUE void* by_array_aligned_nothrow(std::size_t n) {
  return keep(operator new[](n, kAlign, std::nothrow));
}

void release_by_realloc(void* block) { EXPECT(realloc(block, keep(0)) == nullptr); }

// Blocks are released in three ways in turn, which covers all twelve forms of delete.
template <auto... Alignment>
void release_one(void* block, std::size_t bytes, std::size_t turn) {
  if (turn == 0) return operator delete(block, Alignment...);
  if (turn == 1) return operator delete(block, bytes, Alignment...);
  operator delete(block, Alignment..., std::nothrow);
}
template <auto... Alignment>
void release_array(void* block, std::size_t bytes, std::size_t turn) {
  if (turn == 0) return operator delete[](block, Alignment...);
  if (turn == 1) return operator delete[](block, bytes, Alignment...);
  operator delete[](block, Alignment..., std::nothrow);
}
void release_plainly(void* block, std::size_t /*bytes*/, std::size_t /*turn*/) { free(block); }

struct Form {
  void* (*allocate)(std::size_t);
  void (*release)(void*, std::size_t, std::size_t);
  std::size_t alignment;
};
constexpr auto kForms = std::to_array<Form>({
    {by_malloc, release_plainly, 8},
    {by_calloc, release_plainly, 8},
    {by_realloc, release_plainly, 8},
    {by_reallocarray, release_plainly, 8},
    {by_posix_memalign, release_plainly, 128},
    {by_aligned_alloc, release_plainly, 128},
    {by_memalign, release_plainly, 128},
    {by_valloc, release_plainly, kPage},
    {by_new, release_one<>, 8},
    {by_new_nothrow, release_one<>, 8},
    {by_new_aligned, release_one<kAlign>, 128},
    {by_new_aligned_nothrow, release_one<kAlign>, 128},
    {by_array, release_array<>, 8},
    {by_array_nothrow, release_array<>, 8},
    {by_array_aligned, release_array<kAlign>, 128},
    {by_array_aligned_nothrow, release_array<kAlign>, 128},
    {by_pvalloc, release_plainly, kPage},  // Last, since jemalloc has none.
});

// Either side of the side table's and the summary's boundaries. The last block is never freed.
constexpr auto kSizes =
    std::to_array<std::size_t>({4, 8, 24, 4092, 4096, 4100, kMiB, kMiB + 4, 100'000, 1000});
constexpr std::size_t kMostThreads = 64;
std::array<std::array<std::array<void*, kSizes.size()>, kForms.size()>, kMostThreads> blocks;

void allocate_all(std::size_t thread, std::size_t forms) {
  for (std::size_t form = 0; form < forms; ++form) {
    for (std::size_t size = 0; size < kSizes.size(); ++size) {
      void* block = blocks[thread][form][size] = kForms[form].allocate(kSizes[size]);
      EXPECT(block && reinterpret_cast<std::uintptr_t>(block) % kForms[form].alignment == 0);
    }
  }
}

void release_all_but_the_last(std::size_t thread, std::size_t forms) {
  for (std::size_t form = 0; form < forms; ++form) {
    for (std::size_t size = 0; size + 1 < kSizes.size(); ++size) {
      kForms[form].release(blocks[thread][form][size], kSizes[size], size % 3);
    }
  }
}

// All blocks are live at once, and then each thread frees its neighbour's.
void use_forms(std::size_t forms) {
  const std::size_t count = number_argument();
  std::barrier all_allocated(static_cast<std::ptrdiff_t>(count));
  const auto work = [&](std::size_t thread) {
    allocate_all(thread, forms);
    all_allocated.arrive_and_wait();
    release_all_but_the_last((thread + 1) % count, forms);
  };
  std::vector<std::jthread> threads;
  for (std::size_t thread = 1; thread < count; ++thread) threads.emplace_back(work, thread);
  work(0);
}
SCENARIO(every_form) { use_forms(kForms.size()); }
SCENARIO(every_form_but_pvalloc) { use_forms(kForms.size() - 1); }

OPAQUE void* before_peak(std::size_t n) { return keep(malloc(n)); }
OPAQUE void* across_peak(std::size_t n) { return keep(malloc(n)); }
OPAQUE void* at_peak(std::size_t n) { return keep(malloc(n)); }
OPAQUE void* after_peak(std::size_t n) { return keep(malloc(n)); }

// Sizes are in units of the argument.
SCENARIO(phases) {
  const std::size_t unit = number_argument();
  free(before_peak(50 * unit));
  void* early = across_peak(10 * unit);
  std::array<void*, 6> spike{};
  for (void*& block : spike) block = at_peak(10 * unit);
  for (void* block : spike) free(block);
  across_peak(20 * unit);
  free(early);
  after_peak(40 * unit);
}

OPAQUE void* resized(void* block, std::size_t n) { return keep(realloc(block, n)); }

SCENARIO(resizing) {
  void* block = std::memcpy(by_malloc(100), "kept", 5);
  for (const std::size_t bytes : {200, 5000, 3'000'000, 50, 51}) block = resized(block, bytes);
  EXPECT(resized(block, kImpossible) == nullptr);
  EXPECT(std::strcmp(static_cast<char*>(block), "kept") == 0);
  release_by_realloc(block);
}

SCENARIO(zero_bytes) {
  free(by_malloc(0));
  free(by_calloc(0));
  operator delete(by_new(0));
  release_by_realloc(by_realloc(10));
  free(keep<void*>(nullptr));
}

// Each thread's counts must outlive it.
SCENARIO(short_threads) {
  for (std::size_t round = 0; round < number_argument(); ++round) {
    void* block = nullptr;
    std::jthread([&] { block = by_malloc(1000); }).join();
    if (round % 2 == 0) std::jthread([&] { free(block); }).join();
  }
}

SCENARIO(one_block) { free(by_malloc(number_argument())); }

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
