// Known figures for every format. At the peak: 48 MiB of stock, 16 MiB of receipts and a 4 MiB
// mapping. At exit: the receipts and the mapping.
//   shop [slowly|odd_file|greedily]
#include <memwatch/memwatch.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

constexpr std::size_t kMiB = 1 << 20;
void* volatile kept;

[[gnu::noinline]] void* load_stock() { return std::memset(std::malloc(3 * kMiB), 1, 3 * kMiB); }
[[gnu::noinline]] void keep_receipt() { kept = new char[kMiB]; }
[[gnu::noinline]] void ask_too_much() { kept = std::malloc(std::size_t{1} << 50); }
[[gnu::noinline]] void in_odd_file();

[[gnu::noinline]] void map_ledger() {
  kept = mmap(nullptr, 4 * kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

}  // namespace

int main(int count, char** arguments) {
  const std::string_view how = count > 1 ? arguments[1] : "";
  if (how == "odd_file") in_odd_file();
  map_ledger();
  std::array<void*, 16> stock{};
  memwatch_mark("stocking");
  for (void*& shelf : stock) {
    keep_receipt();
    shelf = load_stock();
    if (how == "slowly") usleep(30'000);
  }
  if (how == "greedily") ask_too_much();
  memwatch_mark("selling");
  for (void* shelf : stock) std::free(shelf);
  return how == "greedily" ? 1 : 0;
}

namespace {

#line 7 "caf\xe9;<b>|`.cpp"
void in_odd_file() { kept = std::malloc(8 * kMiB); }

}  // namespace
