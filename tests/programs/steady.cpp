// steady MIB BLOCK_BYTES STACKS PROCESSES [in_turn]: all hold MIB between them, counting malloc's
// headers, in blocks from that many stacks in all, and then exit. With in_turn, each process fills
// its part before the next starts.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "scenario.h"

namespace {

constexpr int kDepth = 20;

// NOLINTNEXTLINE(misc-no-recursion)
OPAQUE void* allocate_under(std::size_t path, int depth, std::size_t bytes) {
  if (depth == 0) return keep(std::malloc(bytes));  // line: allocate_under
  if (path % 2 == 0) return keep(allocate_under(path / 2, depth - 1, bytes));
  return keep(keep(allocate_under(path / 2, depth - 1, bytes)));
}

void fill(std::size_t total, std::size_t bytes, std::size_t stacks) {
  const std::size_t chunk = std::max<std::size_t>((bytes + 8 + 15) / 16 * 16, 32);
  const std::size_t blocks = total / chunk;
  const int depth = stacks == 1 ? 0 : kDepth;
  // With more stacks than blocks, the rest free theirs at once.
  for (std::size_t stack = blocks; stack < stacks; ++stack)
    std::free(allocate_under(stack, depth, bytes));
  for (std::size_t block = 0; block < blocks; ++block)
    std::memset(allocate_under(block % stacks, depth, bytes), 1, bytes);
  const std::size_t rest = total - blocks * chunk;
  keep(std::memset(keep(std::malloc(rest + 1)), 1, rest));
}

}  // namespace

int main(int count, char** arguments) {
  EXPECT(count >= 5);
  const auto number = [&](int index) { return std::strtoull(arguments[index], nullptr, 10); };
  const std::size_t processes = number(4);
  const auto fill_part = [&] {
    fill(number(1) * kMiB / processes, number(2), std::max<std::size_t>(number(3) / processes, 1));
  };
  std::array<int, 2> filled{};
  std::array<int, 2> done{};
  EXPECT(pipe(filled.data()) == 0 && pipe(done.data()) == 0);
  char byte = 0;
  for (std::size_t child = 1; child < processes; ++child) {
    if (fork() == 0) {
      close(done[1]);
      fill_part();
      EXPECT(write(filled[1], &byte, 1) == 1);
      close(filled[1]);
      _exit(static_cast<int>(read(done[0], &byte, 1)));
    }
    if (count > 5) EXPECT(read(filled[0], &byte, 1) == 1);
  }
  fill_part();
  close(filled[1]);
  while (read(filled[0], &byte, 1) == 1) {
  }
  usleep(200'000);
  close(done[1]);
  for (int status = 0; wait(&status) > 0;) EXPECT(status == 0);
}
