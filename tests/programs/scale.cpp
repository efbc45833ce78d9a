// Work of a given size, in which `counted` allocates a number of blocks that the tests can predict.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <filesystem>
#include <thread>
#include <utility>
#include <vector>

#include "scenario.h"

namespace {

constexpr std::size_t kBlockBytes = 24;

OPAQUE void* counted() { return keep(malloc(kBlockBytes)); }
OPAQUE void uncounted() { free(keep(malloc(100))); }

void hundred_blocks() {
  for (int round = 0; round < 100; ++round) free(counted());
}

SCENARIO(threads_in_turn) {
  for (std::size_t left = number_argument(); left > 0; --left) std::jthread(hundred_blocks).join();
}

SCENARIO(threads_at_once) {
  std::barrier all(static_cast<std::ptrdiff_t>(number_argument()));
  std::vector<std::jthread> threads(number_argument());
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      hundred_blocks();
      all.arrive_and_wait();
    });
  }
}

SCENARIO(live_blocks) {
  void* list = nullptr;
  for (std::size_t left = number_argument(); left > 0; --left) {
    auto* block = static_cast<void**>(counted());
    *block = list;
    list = block;
  }
  while (list != nullptr) free(std::exchange(list, *static_cast<void**>(list)));
}

// The bits of `path` choose between two calls at each level.
template <bool Bit>
OPAQUE void* descend(std::size_t path, void* (*leaf)()) {
  if (path <= 1) return keep(leaf());
  return keep(path % 2 == 0 ? descend<false>(path / 2, leaf) : descend<true>(path / 2, leaf));
}

SCENARIO(distinct_stacks) {
  for (std::size_t path = number_argument(); path > 0; --path) free(descend<false>(path, counted));
}

// A large block always gets a site, so these use up the table.
SCENARIO(distinct_large_stacks) {
  const auto large = [] { return keep(malloc(2 * kMiB)); };
  for (std::size_t path = number_argument(); path > 0; --path) free(descend<false>(path, large));
}

OPAQUE std::size_t recurse(std::size_t depth) {
  free(counted());
  return depth <= 1 ? 0 : keep(recurse(depth - 1)) + 1;
}

SCENARIO(deep_recursion) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 * kMiB);
  pthread_t thread{};
  const auto work = [](void*) -> void* {
    recurse(number_argument());
    return nullptr;
  };
  EXPECT(pthread_create(&thread, &attributes, work, nullptr) == 0);
  pthread_join(thread, nullptr);
}

void load_and_unload(bool moves) {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("callback.so");
  for (std::size_t left = number_argument(); left > 0; --left) {
    void* plugin = dlopen(path.c_str(), RTLD_NOW);
    EXPECT(plugin != nullptr);
    auto* call_back = reinterpret_cast<void* (*)(void* (*)())>(dlsym(plugin, "call_back"));
    free(call_back(counted));
    EXPECT(dlclose(plugin) == 0);
    if (!moves) continue;
    // Where the plugin was, so that it is loaded elsewhere next time.
    auto* page = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(call_back) / 4096 * 4096);
    EXPECT(mmap(page, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  }
}
SCENARIO(dlopen_cycles) { load_and_unload(false); }
SCENARIO(dlopen_cycles_at_new_addresses) { load_and_unload(true); }

// Two threads fork and start threads, while two allocate. Each child allocates one large block.
SCENARIO(fork_storm) {
  std::atomic<bool> done = false;
  const auto churn = [&] {
    while (!done) {
      for (int round = 0; round < 100; ++round) uncounted();
      std::this_thread::yield();
    }
  };
  const auto fork_half = [] {
    for (std::size_t left = number_argument() / 2; left > 0; --left) {
      const pid_t child = fork();
      if (child == 0) _exit(keep(malloc(3 * kMiB)) == nullptr ? 1 : 0);
      int status = -1;
      EXPECT(waitpid(child, &status, 0) == child && status == 0);
      std::jthread([] { free(counted()); }).join();
    }
  };
  const std::jthread first(churn);
  const std::jthread second(churn);
  {
    const std::jthread third(fork_half);
    fork_half();
  }
  done = true;
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
