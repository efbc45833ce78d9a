// Programs that lock their memory. They print only what the kernel says of their own mappings.
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "scenario.h"

namespace {

// From /proc/self/status.
long kibibytes(const char* label) {
  FILE* status = std::fopen("/proc/self/status", "re");
  long value = -1;
  for (char line[256]; std::fgets(line, sizeof line, status) != nullptr;) {
    if (std::string_view(line).starts_with(label)) value = std::atol(line + std::strlen(label));
  }
  std::fclose(status);
  return value;
}

char* map(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<char*>(memory);
}

void show(const char* what, char* page) {
  unsigned char resident = 0;
  CHECK(mincore(page, 1, &resident));
  // The kernel refuses to invalidate a locked page.
  const bool locked = msync(page, 1, MS_INVALIDATE) != 0 && errno == EBUSY;
  std::printf("%s: locked %d, resident %d\n", what, locked, resident & 1);
}

SCENARIO(with_flags, std::size_t flags) {
  char* before = map(64 * kKiB);
  errno = EDOM;
  const int result = mlockall(static_cast<int>(flags));
  std::printf("result %d, errno %d\n", result, errno);
  show("before", before);
  show("after", map(64 * kKiB));
}

SCENARIO(too_big, std::size_t flags) {
  EXPECT(map(9 * kMiB) != nullptr);
  with_flags(flags);
}

SCENARIO(ends_future_locks, std::size_t flags) {
  CHECK(mlockall(MCL_FUTURE));
  with_flags(flags);
}

template <bool>
OPAQUE void* descend(std::size_t path) {
  if (path <= 1) return keep(malloc(1));
  return keep(path % 2 == 0 ? descend<false>(path / 2) : descend<true>(path / 2));
}

// Each new stack makes memwatch's tables grow, and not the program.
SCENARIO(grows_tables, std::size_t stacks) {
  CHECK(mlockall(MCL_CURRENT | MCL_FUTURE));
  for (std::size_t path = stacks; path > 0; --path) free(descend<false>(path));
  std::printf("%ld %ld %ld\n", kibibytes("VmLck:"), kibibytes("VmRSS:"), kibibytes("VmSize:"));
}

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
