// Allocates under awkward stacks, and prints each as glibc's backtrace sees it:
// a count, then module+offset for every frame above the one that called malloc.
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <span>
#include <thread>

#include "scenario.h"

namespace {

using Addresses = std::array<void*, 64>;
struct Seen {
  Addresses addresses;
  std::size_t count;
};
std::array<Seen, 450> seen;  // Fewer than a report keeps whole.

OPAQUE void probe() {
  Addresses addresses{};
  backtrace(addresses.data(), addresses.size());
  free(keep(malloc(100)));
  auto* entry = std::ranges::find_if(
      seen, [&](const Seen& other) { return other.count == 0 || other.addresses == addresses; });
  EXPECT(entry != seen.end());
  *entry = {addresses, entry->count + 1};
}

// A path is a number whose digits, in base kKinds, say which kinds of frame to go through.
using Path = std::uint64_t;
void follow(Path path);

// The twins have equal frames, so the stacks below them differ in one word only.
OPAQUE void twin_a(Path path) { follow(path), keep(1); }
OPAQUE void twin_b(Path path) { follow(path), keep(2); }

std::size_t varying = 0;
OPAQUE void with_alloca(Path path) {
  const std::size_t bytes = 16 + ++varying % 7 * 48;
  void* room = std::memset(alloca(bytes), 0x55, bytes);
  follow(path), keep(room);
}

OPAQUE void over_aligned(Path path) {
  alignas(256) std::array<char, 256> room;
  keep(room.data()), follow(path), keep(room.data());
}

// gcc finds this frame's top through a saved register.
OPAQUE void over_aligned_with_alloca(Path path) {
  alignas(128) std::array<char, 128> room;
  void* more = alloca(16 + ++varying % 3 * 64);
  keep(room.data()), keep(more), follow(path), keep(more);
}

OPAQUE void huge_frame(Path path) {
  std::array<char, 1200 * kKiB> room;
  keep(room.data()), follow(path), keep(room.data());
}

// Without frame pointers, this leaves junk in the register that callers use as one.
OPAQUE void busy_registers(Path path) {
  const Path a = keep(path + 1), b = keep(path + 2), c = keep(path + 3);
  const Path d = keep(path + 4), e = keep(path + 5), f = keep(path + 6);
  follow(path);
  keep(a), keep(b), keep(c), keep(d), keep(e), keep(f);
}

constexpr std::array kFrames = {
    twin_a,     twin_b,        with_alloca, over_aligned, over_aligned_with_alloca,
    huge_frame, busy_registers};
constexpr Path kKinds = kFrames.size();

OPAQUE void follow(Path path) {
  path < kKinds ? probe() : kFrames[path % kKinds](path / kKinds);
  keep(path);
}

// Every path of `length` frames, twice in a row and many times over, in a shuffled order.
void follow_all(int length) {
  Path count = 1;
  while (length-- > 0) count *= kKinds;
  // No branch here, or the compiler may copy the call and so double the stacks.
  for (Path round = 0; round < 10'000; ++round) {
    follow(count + keep(round) / 2 * 101 % count);
  }
}
void two_frames() { follow_all(2); }
SCENARIO(three_frames) { follow_all(3); }
SCENARIO(in_thread) { std::jthread(two_frames).join(); }

OPAQUE void recurse(int depth) {
  depth == 0 ? probe() : recurse(depth - 1);
  keep(depth);
}
SCENARIO(recursion) {
  for (int round = 0; round < 2000; ++round) recurse(round % 100);
}

// Beyond the depth limit, each time with another inner and outer part around a shared middle.
OPAQUE void descend(int depth, Path inner) {
  depth == 0 ? follow(inner) : descend(depth - 1, inner);
  keep(depth);
}
OPAQUE void outer_a(int depth, Path inner) { descend(depth, inner), keep(1); }
OPAQUE void outer_b(int depth, Path inner) { descend(depth, inner), keep(2); }
SCENARIO(shifting) {
  constexpr std::array kOuter = {outer_a, outer_b};
  constexpr std::array<Path, 5> kInner = {0, 1, 3, 4, 6};
  for (int round = 0; round < 300; ++round) recurse(0);
  std::uint64_t random = 1;
  for (int round = 0; round < 2000; ++round) {
    random = keep(random * 6364136223846793005 + 1442695040888963407);
    kOuter[random >> 63](40 + static_cast<int>((random >> 32) % 30),
                         kKinds + kInner[(random >> 48) % kInner.size()]);
  }
}

SCENARIO(through_libc) {
  std::array<int, 200> numbers{};
  std::qsort(numbers.data(), numbers.size(), sizeof(int), [](const void*, const void*) {
    probe();
    return 0;
  });
}

SCENARIO(while_throwing) {
  struct Guard {
    ~Guard() { two_frames(); }
  };
  try {
    const Guard guard;
    throw 1;
  } catch (int) {
    two_frames();
  }
}

std::array<std::array<char, 4 * kMiB>, 2> side_stacks;
void* signal_return = nullptr;

void handle_signals(int flags) {
  struct sigaction action{};
  action.sa_handler = [](int) {
    static Path turn = 0;
    follow(kKinds + ++turn % kKinds);
  };
  action.sa_flags = flags;
  sigaction(SIGUSR1, &action, nullptr);
  sigaction(SIGUSR1, nullptr, &action);
  signal_return = reinterpret_cast<void*>(action.sa_restorer);
  for (int round = 0; round < 1000; ++round) {
    keep(alloca(keep(16)));  // So that the interrupted code needs its frame pointer.
    std::raise(SIGUSR1);
  }
}
SCENARIO(in_handler) { handle_signals(0); }
SCENARIO(on_signal_stack) {
  const stack_t stack{side_stacks[0].data(), 0, side_stacks[0].size()};
  EXPECT(sigaltstack(&stack, nullptr) == 0);
  handle_signals(SA_ONSTACK);
}

SCENARIO(in_fibers) {
  for (auto& stack : side_stacks) {
    ucontext_t caller;
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = {stack.data(), 0, stack.size()};
    fiber.uc_link = &caller;
    makecontext(&fiber, two_frames, 0);
    swapcontext(&caller, &fiber);
  }
}

// Assembly with no unwind data, and a frame pointer that points nowhere.
extern "C" void call_with_junk_frame(void (*function)());
asm(R"(.text
  call_with_junk_frame: push %rbp
  mov $0xdead0000, %ebp
  call *%rdi
  pop %rbp
  ret)");
SCENARIO(under_assembly) { call_with_junk_frame(two_frames); }

void print_stack(const Seen& stack) {
  std::printf("%zu", stack.count);
  // A return address is one past its call; an interrupted instruction's address is not.
  int past = 1;
  for (void* address : std::span(stack.addresses).subspan(1)) {
    Dl_info info;
    link_map* module = nullptr;
    if (!dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP)) break;
    std::printf(" %s+%zu", basename(info.dli_fname),
                reinterpret_cast<std::uintptr_t>(address) - module->l_addr - past);
    past = address == signal_return ? 0 : 1;
  }
  std::printf("\n");
}

}  // namespace

int main(int count, char** arguments) {
  const int status = run_scenario(count, arguments);
  for (const Seen& stack : seen) {
    if (stack.count != 0) print_stack(stack);
  }
  return status;
}
