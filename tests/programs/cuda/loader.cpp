// Links no CUDA, and finds what it wants through dlopen and dlsym.
#include <dlfcn.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>

#include "scenario.h"

extern "C" [[gnu::weak]] int cudaMalloc(void** address, std::size_t bytes);

namespace {

template <class... Arguments>
[[gnu::always_inline]] inline int call(void* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

}  // namespace

SCENARIO(two_runtimes) {
  void* older = dlopen("libplugin12.so", RTLD_NOW);
  void* newer = dlopen("libplugin13.so", RTLD_NOW);
  CHECK(call(older, "plugin_allocate", kMiB));
  CHECK(call(newer, "plugin_allocate", 2 * kMiB));
  // Each has a last error of its own.
  for (const auto& [failing, other] : {std::pair(older, newer), {newer, older}}) {
    void* block = nullptr;
    EXPECT_EQUAL(call(failing, "plugin_allocate", kMiB * kMiB), -2);
    EXPECT_EQUAL(call(other, "plugin_last_error"), 0);
    EXPECT_EQUAL(call(failing, "plugin_last_error"), 2);
    EXPECT_EQUAL(call(failing, "cudaMalloc", &block, kMiB * kMiB), 2);
    EXPECT_EQUAL(call(other, "plugin_last_error"), 0);
    EXPECT_EQUAL(call(failing, "plugin_last_error"), 2);
  }
}

SCENARIO(global_runtime) {
  dlopen("libcudart11.so", RTLD_NOW | RTLD_GLOBAL);
  void* block = nullptr;
  CHECK(call(RTLD_DEFAULT, "cudaMalloc", &block, kMiB));
  CHECK(call(dlopen(nullptr, RTLD_NOW), "cudaMalloc", &block, kMiB));
}

// Each time at another address, since the place that it had is taken.
SCENARIO(reloaded_runtime) {
  for (int round = 0; round < 10; ++round) {
    void* runtime = dlopen("libcudart12.so", RTLD_NOW);
    void* block = nullptr;
    CHECK(call(runtime, "cudaMalloc", &block, kMiB));
    void* const place = dlsym(runtime, "cudaGetLastError");
    CHECK(dlclose(runtime));
    const auto page = reinterpret_cast<std::uintptr_t>(place) / 4096 * 4096;
    EXPECT_EQUAL(mmap(reinterpret_cast<void*>(page), 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
                      -1, 0) == MAP_FAILED,
                 false);
  }
}

// Prints the library's own status.
SCENARIO(start_library) {
  void* handle = nullptr;
  void* library = dlopen(std::getenv("LIBRARY"), RTLD_LAZY);
  std::printf("%d\n", call(library, std::getenv("FUNCTION"), &handle, kMiB));
}

SCENARIO(probe_for_cuda) {
  for (void* handle :
       {RTLD_DEFAULT, RTLD_NEXT, dlopen(nullptr, RTLD_NOW), dlopen("libm.so.6", RTLD_NOW)}) {
    for (const char* name : {"cuInit", "cudaMalloc", "cuGetProcAddress_v2", "cuNothing"}) {
      EXPECT(dlsym(handle, name) == nullptr);
      EXPECT(std::strstr(dlerror(), name) != nullptr);
    }
  }
  void* block = nullptr;
  if (cudaMalloc != nullptr) EXPECT_EQUAL(cudaMalloc(&block, 1), 35);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    EXPECT(line.find("/libcuda") == line.npos);
  }
}

SCENARIO(ordinary_lookups) {
  void* first = dlopen("liblayer_first.so", RTLD_NOW);
  errno = EDOM;
  EXPECT_EQUAL(call(first, "next_layer"), 2);
  EXPECT_EQUAL(call(first, "default_layer"), 1);
  EXPECT_EQUAL(errno, EDOM);
  EXPECT(dlsym(RTLD_DEFAULT, "layer") == nullptr);
  EXPECT(dlerror() != nullptr);
}

int main(int count, char** arguments) { return run_scenarios({arguments + 1, arguments + count}); }
