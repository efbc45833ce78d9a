// Frees and allocates small blocks through many distinct stacks, and prints the ns for each pair.
//   churn THREADS PAIRS_PER_THREAD DEPTH STACKS LIVE_BLOCKS
#include <array>
#include <bit>
#include <cstdint>
#include <thread>
#include <utility>
#include <vector>

#include "scenario.h"
#include "timed.h"

namespace {

struct Shape {
  std::size_t threads, pairs, depth, stacks, live_blocks;
};

using Step = void* (*)(std::uint64_t path, std::size_t depth, std::size_t bytes);
constexpr int kFunctions = 16;
extern const std::array<Step, kFunctions> kSteps;

// Each instance has its own return address and frame size. `path` picks the next one.
template <int Index>
OPAQUE void* step(std::uint64_t path, std::size_t depth, std::size_t bytes) {
  std::array<char, 16 * (Index % 4 + 1)> frame;
  void* block = depth == 0 ? std::malloc(bytes)
                           : kSteps[path % kFunctions](std::rotr(path, 4), depth - 1, bytes);
  keep(frame.data());
  return keep(block);
}

const std::array<Step, kFunctions> kSteps = []<int... Index>(std::integer_sequence<int, Index...>) {
  return std::array<Step, kFunctions>{step<Index>...};
}(std::make_integer_sequence<int, kFunctions>());

void churn(const Shape& shape) {
  // Programs allocate from one stack several times in a row.
  constexpr std::size_t kInARow = 8;
  std::vector<void*> blocks(shape.live_blocks);
  std::uint64_t random = 88172645463325252;
  for (std::size_t pair = 0; pair < shape.pairs; ++pair) {
    random ^= random << 13, random ^= random >> 7, random ^= random << 17;
    const std::uint64_t path = (pair / kInARow % shape.stacks + 1) * 0x9E3779B97F4A7C15;
    void*& block = blocks[(random >> 32) * blocks.size() >> 32];
    std::free(block);
    block = kSteps[0](path, shape.depth, 16 + random % 240);
    *static_cast<char*>(block) = 1;
  }
  for (void* block : blocks) std::free(block);
}

}  // namespace

int main(int count, char** arguments) {
  EXPECT(count == 6);
  const auto number = [&](int index) { return std::strtoul(arguments[index], nullptr, 10); };
  const Shape shape{number(1), number(2), number(3), number(4), number(5)};
  print_time_each(shape.pairs, [&] {
    std::vector<std::jthread> threads(shape.threads);
    for (std::jthread& thread : threads) thread = std::jthread(churn, shape);
  });
}
